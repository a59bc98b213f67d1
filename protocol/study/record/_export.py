"""Hand out what others may see: rows for outside models, or the record without the data."""

import shutil
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

from protocol.core._files import rename, replacing
from protocol.core._rows import WEIGHT, Container, Index
from protocol.errors import InputError, SealedError, suggestion
from protocol.report._progress import say
from protocol.sealing import Folder, Sealed, Vault, read_table, table_bytes
from protocol.sealing._events import Export, Record
from protocol.study.record._origins import ORIGINS_FILE, origins_of
from protocol.study.record._rounds import rounds_of


def export_rows(
    folder: Folder, vault: Vault, dataset: str | None, dev: Path | None, test: Path | None
) -> None:
    """Write the labelled development rows and the unlabelled test rows as CSV, and record it."""
    with folder.writing():
        sealed = one_dataset(folder, dataset)
        sealed.design.require("outside models")
        targets = [path for path in (dev, test) if path]
        if len({path.resolve() for path in targets}) < len(targets):
            raise InputError("--dev and --test-features name the same file. Give each its own.")
        for path in targets:
            if folder.holds(path):
                raise InputError(f"{path} is part of the study's record. Choose another file.")
            if not path.resolve().parent.is_dir():
                raise InputError(f"Cannot write {path}: its folder does not exist. Make it first.")
        tables, files = {}, {}
        if dev:
            tables[dev] = _dev_table(sealed)
        if test:
            rows = sealed.test(vault)
            tables[test] = _features(sealed.test_features(vault))
            tables[test].insert(0, "row", rows.positions)
            files = folder.write(_rows_file(sealed), table_bytes(tables[test][["row"]]))
            _warn_if_sorted(pd.Series(rows.y))
        kinds = (("development rows", dev), ("test features", test))
        what = " and ".join(kind for kind, path in kinds if path)
        folder.ledger.append(Export(dataset=sealed.name, what=what, files=files))
        for path, table in tables.items():
            with replacing(path) as stream:
                table.to_csv(stream, index=False, encoding="utf-8", lineterminator="\n")


def exported_rows(sealed: Sealed, vault: Vault) -> Index:
    """Return the positions of the test rows; once they are exported, that needs no passphrase."""
    sealed.design.require("outside models")
    if _rows_file(sealed) in sealed.folder.recorded():
        return np.asarray(read_table(sealed.folder.checked(_rows_file(sealed)))["row"])
    return sealed.test(vault).positions


def export_record(folder: Folder, vault: Vault, out: Path) -> None:
    """Copy the ledger, plan, trials and predictions, with no feature, key, model or group name."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists already. Name a new folder for the record.")
    partial = out.absolute().with_name(f".{uuid.uuid4().hex}.partial")
    with folder.writing():
        plans = [each.frozen.plan.as_json() for each in rounds_of(folder)]
        try:
            origins = {name: each.as_json() for name, each in origins_of(folder, vault).items()}
        except SealedError as error:  # the record is whole without the sealed rows
            origins = {}
            say(f"Warning: the record will not say how the data was read. {error}")
        try:
            partial.mkdir(parents=True)
            for name in folder.recorded(private=False):
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(folder.checked(name), partial / name)
            if folder.ledger.refusal is None:  # in the copy, its last entry tells of it
                folder.ledger.append(Export(dataset=None, what="the record, without the data"))
            folder.ledger.copy_without_texts(partial)
            copy = Folder(partial)
            files = copy.write_json("plan.json", plans[-1]) if plans else {}
            files |= copy.write_json(ORIGINS_FILE, {"datasets": origins})
            copy.ledger.append(Record(files=files, trials=copy.ledger.trials_mark()))
            if out.exists():
                out.rmdir()
            rename(partial, out)
        except OSError as error:
            raise InputError(
                f"Cannot write {out}: {error.strerror}. Choose another place."
            ) from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def one_dataset(folder: Folder, name: str | None) -> Sealed:
    sealed = Sealed.all_in(folder)
    if name is None and len(sealed) == 1:
        return next(iter(sealed.values()))
    if name is None:
        raise InputError(f"Name one of the study's datasets with --dataset: {', '.join(sealed)}.")
    if name not in sealed:
        raise InputError(f'The study has no dataset "{name}". {suggestion(name, sealed)}')
    return sealed[name]


def _features(X: Container) -> pd.DataFrame:
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame | pd.Series):
        return pd.DataFrame(X).reset_index(drop=True).rename(columns={"row": "row_feature"})
    array = (
        X.toarray()
        if hasattr(X, "toarray")
        else np.asarray(X, object if isinstance(X, list) else None)
    )
    return pd.DataFrame(array.reshape(len(array), -1)).add_prefix("x")


def _dev_table(sealed: Sealed) -> pd.DataFrame:
    table = _features(sealed.dev_features())
    reading = sealed.details.reading or {}
    columns = [(reading.get("groups") or "group", sealed.dev.groups)]
    named = reading.get("weights")
    columns += [(named if isinstance(named, str) else WEIGHT, sealed.dev.weights)]
    columns += [(sealed.details.target or "target", sealed.dev.y)]
    for name, values in columns:
        if values is not None:
            table[name if name not in table else f"{name}_"] = values
    return table


def _warn_if_sorted(labels: pd.Series) -> None:
    """Compare the runs of equal labels with what an unsorted file would have."""
    values, shares = labels.to_numpy(), labels.value_counts(normalize=True)
    changes, expected = (
        int((values[1:] != values[:-1]).sum()),
        (1 - (shares**2).sum()) * len(values),
    )
    if changes < expected - 3 * np.sqrt(expected):
        say(
            "Warning: the source file is largely sorted by class, so `row` gives test labels away. "
            "For a challenge, shuffle the file and seal it in a new folder."
        )


def _rows_file(sealed: Sealed) -> str:
    return f"exported/rows-{sealed.key[:16]}.parquet"
