"""Fetch `openml:ID` through scikit-learn, which keeps a copy for the next time."""

import warnings
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError

import pandas as pd

from protocol.core._notes import Note
from protocol.data.columns._frames import frame_table
from protocol.data.columns._limits import check_shape
from protocol.data.columns._table import Table, listed
from protocol.errors import InputError

PREFIX = "openml:"


def read_openml(source: str) -> Table:
    """Return the dataset with OpenML's types and target, without its id and ignored columns."""
    number = source[len(PREFIX) :].strip()
    if not (number.isascii() and number.isdigit() and len(number) < 10 and int(number)):
        raise InputError(
            f'"{source}" needs the number of a dataset, as in "openml:61". A name is not enough, '
            "because it can stand for several versions."
        )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        bunch = _fetch(int(number), source)
    table = frame_table(_dense(bunch, source) if bunch.frame is None else bunch.frame, source)
    declared = bunch.details.get("default_target_attribute") or ""
    targets = [name for name in table.columns if name in (declared, *declared.split(","))]
    if len(targets) == 1:
        table.target = targets[0]
    elif targets:
        message = (
            f"OpenML lists several targets, {listed(targets)}. Those not chosen as `target` "
            "are features, unless `drop` lists them."
        )
        table.notes.append(Note("openml-warning", message))
    about = [str(each.message) for each in caught if each.category is UserWarning]
    table.notes += [Note("openml-warning", each) for each in about if "Retrying" not in each]
    return table


def _fetch(number: int, source: str) -> Any:
    try:
        return _parsed(number)
    except HTTPError as error:
        raise InputError(
            f"OpenML answered the request for {source} with error {error.code} ({error.reason}). "
            "Check the number, or try again later."
        ) from error
    except (URLError, TimeoutError, ConnectionError, HTTPException) as error:
        raise InputError(
            f"Cannot reach OpenML for {source} ({getattr(error, 'reason', error)}), and there is "
            "no cached copy. If this machine is offline, read it once with a network, or download "
            "its ARFF file elsewhere and name that."
        ) from error
    except MemoryError:
        raise
    except Exception as error:  # scikit-learn passes on whatever its parsers raise
        raise InputError(
            f"Cannot read {source}: {error} "
            "Check the number, or download the dataset's ARFF file and name that."
        ) from error


def _parsed(number: int) -> Any:
    from sklearn.datasets import fetch_openml

    # Asked for as a target, a label that a sparse row leaves out comes back undefined.
    fetch = partial(fetch_openml, data_id=number, target_column=None, n_retries=1, delay=0.5)
    try:
        return fetch(parser="liac-arff")  # the other one splits 'a, b' and cuts '50%'
    except (OSError, HTTPException, MemoryError):
        raise
    except Exception:  # it is strict about headers, and its errors have no public class
        return fetch(parser="auto")


def _dense(bunch: Any, source: str) -> Any:
    """Return a sparse dataset as a frame, with the levels that its numbers stand for."""
    check_shape(bunch.data.shape[0], bunch.data.shape[1], source)
    frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names)
    for name, levels in (bunch.categories or {}).items():
        if name in frame:
            frame[name] = pd.Categorical.from_codes(frame[name].fillna(-1).astype(int), levels)
    return frame
