"""A round keeps the methods that it was frozen with. Tell it which were corrected since."""

from collections.abc import Callable, Iterator

import pandas as pd

from protocol.core._notes import Note
from protocol.sealing import Folder, Sealed, canonical
from protocol.study.record._rounds import Round, watched

# Yields what would now be otherwise, with the dataset and the model that it is about.
Corrected = Iterator[tuple[str, str | None, str | None]]
Correction = Callable[[Folder, Round], Corrected]


def _status(folder: Folder, each: Round) -> Corrected:
    if each.results and any(note.code == "opened-with-other-fits" for note in each.results.notes):
        yield "Other predictions under the same receipt now make a study exploratory.", None, None
    for choice in watched(folder, each.number, [cell.choice for cell in each.cells]):
        text = "It was changed after its validation scores on test rows were shown, which now"
        yield f"{text} makes a study exploratory.", choice.dataset, choice.model


def _searches(folder: Folder, each: Round) -> Corrected:
    sealed = Sealed.all_in(folder)
    for dataset, model in (cell.names for cell in each.cells):
        record, classes = each.frozen.plan.models[model], sealed[dataset].entry.classes
        text, params = canonical(record), record.get("params")
        if (
            "lightgbm." in text
            and "n_estimators" in text
            and ("subsample" in text or "colsample" in text)
        ):
            text = "Its numbers of rounds may have been scored too well or too badly in tuning"
            yield f"{text}, since LightGBM skips a round that finds no split.", dataset, model
        scoring = params.get("scoring") if isinstance(params, dict) else None
        binary = scoring in ("precision", "recall", "f1", "jaccard", "average_precision")
        if binary and record["class"].endswith("SealedClassifier") and classes[0] == 1:
            text = f'It was tuned for the {scoring} of class "1"; a search on a split now takes'
            yield f'{text} "{classes[-1]}", as the report does.', dataset, model


def _statistics(folder: Folder, each: Round) -> Corrected:
    if not each.results:
        return
    stored, sealed = folder.read_json(each.results.tables), Sealed.all_in(folder)
    scores, chance, pairs = (
        pd.DataFrame(**stored["frames"][name])
        for name in ("scores", "randomization", "comparisons")
    )
    if any(str(method).startswith("seeds") for method in scores["method"]):
        yield "Tests over seeds now decide more with few seeds, and err less with many.", None, None
    for name in (name for name in scores["dataset"].unique() if sealed[name].entry.ordered):
        text = "It takes rows in order as independent, so its intervals may be too narrow and its"
        yield f"{text} verdicts false.", name, None
    for name in chance["dataset"][chance["chance_method"] == "shuffled within groups"].unique():
        yield "Its test against chance ignores what a model gains between groups.", name, None
    for note in stored["notes"]:
        if note["code"] == "no-interval" and "occurs in only one" in note["message"]:
            yield "One rare class among many no longer costs the interval.", note["dataset"], None
    sizes = pairs.assign(size=pairs["difference"].astype(float).abs().round(7)).query("size > 0")
    if sizes[sizes["current"].astype(bool)].duplicated(["model", "versus", "size"]).any():
        yield "Wilcoxon's p across datasets now allows for tied differences.", None, None
    if each.open and any(note.code == "same-data-twice" for note in each.open.notes):
        yield "Datasets that share rows now get no verdict across datasets.", None, None


# Each with the first version of the methods that has it.
_CORRECTIONS: tuple[tuple[int, Correction], ...] = ((2, _status), (2, _searches), (3, _statistics))


def correction_notes(folder: Folder, each: Round) -> Iterator[Note]:
    for version, correction in _CORRECTIONS:
        for text, dataset, model in (
            correction(folder, each) if each.freeze.methods < version else ()
        ):
            message = f"This round keeps a method that has since been corrected. {text}"
            yield Note("method-corrected", message, dataset, model)
