"""A round keeps the methods that it was frozen with. Tell it which were corrected since."""

from collections.abc import Callable, Iterator

from protocol.core._notes import Note
from protocol.sealing import Folder, Sealed, canonical
from protocol.study.record._rounds import Round, watched

# Yields what would now be otherwise, with the dataset and the model that it is about.
Correction = Callable[[Folder, Round], Iterator[tuple[str, str | None, str | None]]]


def _status(folder: Folder, each: Round) -> Iterator[tuple[str, str | None, str | None]]:
    if each.results and any(note.code == "opened-with-other-fits" for note in each.results.notes):
        yield "Other predictions under the same receipt now make a study exploratory.", None, None
    for choice in watched(folder, each.number, [cell.choice for cell in each.cells]):
        text = "It was changed after its validation scores on test rows were shown, which now"
        yield f"{text} makes a study exploratory.", choice.dataset, choice.model


def _searches(folder: Folder, each: Round) -> Iterator[tuple[str, str | None, str | None]]:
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


# Each with the first version of the methods that has it.
_CORRECTIONS: tuple[tuple[int, Correction], ...] = ((2, _status), (2, _searches))


def correction_notes(folder: Folder, each: Round) -> Iterator[Note]:
    for version, correction in _CORRECTIONS:
        for text, dataset, model in (
            correction(folder, each) if each.freeze.methods < version else ()
        ):
            message = f"This round keeps a method that has since been corrected. {text}"
            yield Note("method-corrected", message, dataset, model)
