"""Find the columns of probabilities beside predictions, and the class that each is of."""

import re
from typing import Any

import numpy as np
import pandas as pd

from protocol.analysis._external.shapes._table import ResultTable, some
from protocol.analysis._fits import PROBABILITY
from protocol.core._classes import Classes

_PREFIX = re.compile(r"(?i)\.?(y_)?(pred_)?(prob[a-z]*|p|pred|conf[a-z]*)?[._ :(-]*(class[._ ]*)?")
_OF_A_MODEL = re.compile(r"(?i)(.+?)([._ ](?:p|prob[a-z]*))?(?:[._ ]class)?[._ ]([^._ ]+)")


def classes_of(table: ResultTable) -> list[Any]:
    return list(table.frame["y_true"].dropna().unique().tolist())


def could_be_probability(table: ResultTable, name: str) -> bool:
    values = table.frame[name].dropna()
    return values.dtype.kind == "f" and values.between(0, 1).all() and len(classes_of(table)) == 2


def name_probabilities(table: ResultTable) -> None:
    """Rename the columns that are called after the classes, as "setosa" or "prob.setosa" are."""
    frame, classes = table.frame, Classes(classes_of(table))
    if any(name.startswith(PROBABILITY) for name in frame) or len(classes) > 5000:
        return
    found: dict[str, dict[str, object]] = {}  # by what stands before the class
    numbers = [name for name in table.free if frame[name].dtype.kind in "iuf"]
    shares = [name for name in numbers if frame[name].dropna().between(0, 1 + 1e-6).all()]
    for name in shares:
        prefix = _PREFIX.match(name)
        for at in dict.fromkeys([0, prefix.end() if prefix else 0]):
            if (label := classes.find(name[at:].rstrip(")"))) is not None:
                found.setdefault(name[:at], {})[name] = label
    for start, labels in found.items():
        rest = [n for n in shares if n not in labels and n.startswith(start)]
        if len(labels) == len(classes) and np.allclose(
            frame[[*labels, *rest]].sum(axis=1), 1, 0.01
        ):
            labels |= {name: name.removeprefix(start) for name in rest}  # classes of no test row
        whole = len(labels) > 1 and np.allclose(frame[list(labels)].sum(axis=1), 1, atol=0.05)
        if whole or ("prob" in start.lower() and (len(labels) == 1 or "model" in frame)):
            table.frame = frame.rename(columns={n: f"{PROBABILITY}{c}" for n, c in labels.items()})
            table.readings.append(f"{some(labels, 3)} as the probabilities of those classes")
            return


def name_lone_probability(table: ResultTable, name: str) -> None:
    """It is one class's if that is predicted just where it is high; it may be a confidence."""
    frame = table.frame
    by = [frame[key] for key in ("dataset", "model", "seed", "repeat", "fold") if key in frame]
    for label in classes_of(table):
        predicted = frame["y_pred"] == label
        sides = pd.DataFrame({"on": frame[name][predicted], "off": frame[name][~predicted]})
        ends = sides.groupby(by or (lambda _: 0)).agg({"on": "min", "off": "max"}).dropna()
        if len(ends) and (ends["on"] >= ends["off"]).all() and frame[name].min() < 0.5:
            table.assign(f"{PROBABILITY}{label}", name)
            return


def by_model_and_class(table: ResultTable, columns: list[str]) -> dict[str, dict[str, str]]:
    """Return each model's columns such as "svm_prob_ill", with their names in the long form."""
    frame, classes = table.frame, Classes(classes_of(table))
    found: dict[str, dict[str, re.Match[str]]] = {}
    for name in columns:
        parts = _OF_A_MODEL.fullmatch(name)
        if parts and classes.find(parts[3]) is not None and frame[name].dtype.kind == "f":
            found.setdefault(parts[1], {})[name] = parts
    return {
        model: {name: PROBABILITY + parts[3] for name, parts in own.items()}
        for model, own in found.items()
        if np.allclose(frame[list(own)].sum(axis=1), 1, atol=0.05)
        or (len(own) == 1 and all(parts[2] for parts in own.values()))
    }
