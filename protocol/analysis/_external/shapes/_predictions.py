"""Bring a table of predictions to the long form: one model and one row on each line."""

import re

import numpy as np
import pandas as pd

from protocol.analysis._external.shapes import _names as names
from protocol.analysis._external.shapes._probabilities import (
    by_model_and_class,
    classes_of,
    could_be_probability,
    name_lone_probability,
    name_probabilities,
)
from protocol.analysis._external.shapes._roles import shares_labels, spelled_labels
from protocol.analysis._external.shapes._table import (
    KNOWN,
    WEIGHTS,
    ResultTable,
    drop_option,
    option,
    require_single,
    some,
)
from protocol.analysis._fits import PROBABILITY, SCORE
from protocol.core._classes import Classes
from protocol.core._rows import WEIGHT

KEYS = ("dataset", "seed", "repeat", "fold", "group", "row", "y_true", WEIGHTS)

_BESIDE = re.compile(r"prob|conf|score|correct")
_PART = re.compile(r"y|is|label|class|pred[a-z]*|prob[a-z]*|conf|confidence|score|correct")
_VERDICTS = frozenset({"correct", "iscorrect", "match", "hit", "error", "wrong", "iserror"})


def long_predictions(table: ResultTable) -> pd.DataFrame:
    """Return the predictions. `model` is lacking if all are one model's, and so may `row` be."""
    _drop_closing_lines(table)
    _read_index(table)
    name_probabilities(table)
    scores = [name for name in table.frame if name.startswith((PROBABILITY, SCORE))]
    require_single(table.frame, scores)
    if "model" not in table.frame and not _is_one_model(table, scores):
        return _melted(table, scores)
    _find_answers(table, scores)
    frame = table.frame
    if "model" in frame and "row" not in frame and frame["model"].nunique() > 1:
        raise table.error(
            'The predictions have no column "row". Models are paired by the id of each test row, '
            f"never by position: give {option('row', 'NAME')}, or give each model a column of its "
            "own beside y_true."
        )
    used = [
        n for n in frame if n in (*KEYS, "model", "y_pred") or n.startswith((PROBABILITY, SCORE))
    ]
    if WEIGHT in frame:
        table.leave_out([WEIGHT], f"To weigh the rows by it, give {option('weight', WEIGHT)}.")
    table.leave_out([name for name in table.frame if name not in used])
    return table.frame


def line_numbers(table: ResultTable, frame: pd.DataFrame) -> pd.Series:
    """Return each line's position, which identifies its row where all models share the line."""
    if "repeat" in frame and frame["repeat"].nunique() > 1:
        raise table.error(
            'With "repeat", the table needs a column "row" that tells which lines are one row. '
            f"Give {option('row', 'NAME')}."
        )
    by = [frame[name] for name in ("dataset", "seed") if name in frame]
    return frame.groupby(by, dropna=False).cumcount() if by else pd.Series(range(len(frame)))


def _drop_closing_lines(table: ResultTable) -> None:
    """Leave out last lines such as "Accuracy", whose name no other line has."""
    frame, labels = table.frame, []
    keys = [name for name in (frame.columns[0], "row", "y_true") if name in frame]
    answers = [name for name in frame if name not in (*KEYS, *keys)]
    for line in range(len(frame) - 1, 1, -1):
        named = [
            cell
            for key in keys
            if isinstance(cell := frame[key].iloc[line], str)
            and (names.is_summary(cell) or names.is_metric(cell, short=True))
            and (frame[key] == cell).sum() == 1
        ]
        if not named or shares_labels(frame[answers].iloc[line], frame["y_true"]):
            break
        labels.append(named[0])
    if labels:
        table.leave_out_summaries(np.arange(len(frame)) >= len(frame) - len(labels), labels[::-1])


def _read_index(table: ResultTable) -> None:
    """A saved index is the id of the rows if it is the same for each model, and else nothing."""
    frame, name = table.frame, table.frame.columns[0]
    holds_labels = not names.is_made_up(name) and shares_labels(frame[name], frame["y_true"])
    if not names.is_unheaded(name) or holds_labels:
        return
    paired = (
        frame[name].duplicated().any()
        if "model" in frame
        else not table.alone and frame[name].is_unique
    )
    if "row" not in frame and paired:
        table.assign("row", name)
    else:
        table.frame = frame.drop(columns=name)
        table.readings.append(f'"{name}" as a saved row index')


def _answer_columns(table: ResultTable) -> list[str]:
    frame = table.frame
    found = [name for name in table.free if names.is_heading(name, names.HEADINGS["y_pred"])]
    if not found and any(map(names.is_probability, table.free)):
        found = [name for name in table.free if name.lower() in ("label", "class")]
    labelled = [name for name in found if shares_labels(frame[name], frame["y_true"])]
    return ["y_pred"] if "y_pred" in frame else labelled or found


def _is_one_model(table: ResultTable, scores: list[str]) -> bool:
    """Tell a column for each model from one model's predictions, with whatever was saved beside."""
    frame, answers = table.frame, _answer_columns(table)
    others = [name for name in table.free if name not in (*scores, *answers)]
    if "y_pred" in table.stated:
        return True
    if scores and not answers and not others:  # unless they are "proba_svm" and "proba_knn"
        classes, sums = (
            Classes(classes_of(table)),
            frame[scores].select_dtypes("number").sum(axis=1),
        )
        named = any(classes.find(name.partition("_")[2]) is not None for name in scores)
        chances = all(could_be_probability(table, name) for name in scores)
        return named or len(scores) < 2 or not chances or np.allclose(sums, 1, atol=0.05)
    if len(answers) != 1:
        return not answers and not table.alone and len(others) == 1
    known = _VERDICTS | {"confidence", "predictionscore"}
    unknown = [n for n in others if not (names.is_heading(n, known) or names.is_probability(n))]
    rivals = [
        name
        for name in unknown
        if shares_labels(frame[name], frame["y_true"]) or could_be_probability(table, name)
    ]
    if table.alone and rivals == others and "y_true" not in table.headings and others:
        return False
    # Beside columns that are plainly features, a further one of 0 and 1 is no model either.
    if rivals and (rivals == unknown or any(map(names.names_a_model, rivals))):
        raise table.error(
            f'Beside "{answers[0]}", {some(rivals)} could hold further models, or features. For '
            f"one model, give {option('y_pred', answers[0])}; for several, leave only their "
            'columns beside one that is called "y_true".'
        )
    return bool(others or scores or not table.alone or answers == ["y_pred"])


def _find_answers(table: ResultTable, scores: list[str]) -> None:
    answers = _answer_columns(table)
    chances = list(filter(names.is_probability, table.free))
    if not answers and not scores:
        answers = chances or (table.free if "model" not in table.frame else [])
        if not answers:
            raise table.error(
                'The table needs a column "y_pred", or a column proba_<label> for each class: '
                f"give {option('y_pred', 'NAME')}."
            )
    if len(answers) > 1:
        raise table.error(
            f"{some(answers)} could each hold the predictions. Say which, as with "
            f"{option('y_pred', answers[0])}."
        )
    if answers and answers != ["y_pred"]:
        table.assign("y_pred", answers[0])
    require_single(table.frame, ["y_pred"] * len(answers))
    chances = [name for name in chances if name in table.frame]
    if not scores and len(chances) == 1 and could_be_probability(table, chances[0]):
        name_lone_probability(table, chances[0])


def _melted(table: ResultTable, scores: list[str]) -> pd.DataFrame:
    for name in scores:  # they would count as a model
        if Classes(classes_of(table)).find(name.partition("_")[2]) is not None:
            raise table.error(
                f'Cannot tell which model the column "{name}" belongs to. Use the long form, with '
                f'"model", "row" and "y_pred"; for one model, give {option("y_pred", "NAME")}.'
            )
    frame = table.frame
    columns = [name for name in frame if name not in KEYS]
    require_single(frame, columns)
    by_class = by_model_and_class(table, columns)
    columns = [name for name in columns if not any(name in own for own in by_class.values())]
    beside = _beside_models(columns)
    models = _models(table, [name for name in columns if name not in beside])
    answers = {model: {model: "y_pred"} for model in models}
    for owner, own in by_class.items():
        model = next((each for each in models if _owner(each) == _owner(owner)), owner)
        answers[model] = answers.get(model, {}) | own
        table.readings.append(f'{some(own, 3)} as the probabilities of "{model}"')
    if not answers:
        raise table.error("The table has no column for a model. Add one for each model.")
    chances = [
        n for n, model in beside.items() if model in models and could_be_probability(table, n)
    ]
    table.leave_out([name for name in beside if name not in chances])
    for name in chances:
        answers[str(beside[name])][name] = "probability"
    shared = frame[[name for name in KEYS if name in frame]]
    if "row" not in frame:
        shared = shared.assign(row=line_numbers(table, frame))
    if frame[models].dtypes.nunique() > 1:  # joining them must not turn 1 into 1.0 or True
        frame = frame.astype(dict.fromkeys(models, object))
    parts = (
        shared.assign(model=model, **{role: frame[name] for name, role in own.items()})
        for model, own in answers.items()
    )
    table.frame = pd.concat(parts, ignore_index=True)
    if chances:
        table.readings.append(f"{some(chances, 3)} as the probability of those models")
        name_lone_probability(table, "probability")
        table.leave_out({"probability"} & set(table.frame), "It may be of either class.")
    return table.frame


def _models(table: ResultTable, columns: list[str]) -> list[str]:
    """Return the columns that hold a model each, and leave out the features among them."""
    if taken := [n for n in columns if n in KNOWN - {"y_pred", "score"} or names.is_made_up(n)]:
        raise table.error(
            f'The column "{taken[0]}" would count as a model, because the table has no column '
            f'"model". Add that column, or give {drop_option(taken)}.'
        )
    unknown = [name for name in columns if not names.names_a_model(name)]
    features = [name for name in unknown if _is_named_as_no_model(table, name)]
    unrelated = [n for n in unknown if n not in features and _is_unrelated(table, n)]
    if sum(map(names.says_predicted, columns)) > 1:  # then a model's column would say so too
        features += unrelated
    elif unrelated and len(unrelated) + len(features) < len(columns):
        table.readings.append(f"{some(unrelated)} as a model, though no better than a guess")
    table.leave_out(features, 'They seem to be no models. To keep one, put "pred" in its name.')
    return [name for name in columns if name not in features]


def _is_named_as_no_model(table: ResultTable, name: str) -> bool:
    column, labels = table.frame[name], table.frame["y_true"]
    if names.is_heading(name, names.LABEL_HEADINGS):
        return bool(column.equals(labels))
    if name.lower() in ("time", "threshold", "confidence"):
        return not shares_labels(column, labels)
    return names.is_no_answer(name)


def _is_unrelated(table: ResultTable, name: str) -> bool:
    """Tell whether a column agrees with the true labels no more often than chance explains."""
    both = table.frame[[name, "y_true"]].dropna()
    if both[name].nunique() < 2:
        return False
    given, true = (pd.Series(spelled_labels(column)) for _, column in both.items())
    if could_be_probability(table, name) and true.nunique() == 2:
        link = np.corrcoef(both[name], true == true[0])[0, 1]
        return bool(abs(link) < 2 / len(both) ** 0.5)
    chance = (given.value_counts(normalize=True) * true.value_counts(normalize=True)).sum()
    return bool((given == true).mean() <= chance + 2 * (chance * (1 - chance) / len(both)) ** 0.5)


def _owner(name: str) -> tuple[str, ...]:
    """Return the words of a heading that name its model."""
    return tuple(word for word in names.words(name) if not _PART.fullmatch(word))


def _beside_models(columns: list[str]) -> dict[str, str | None]:
    """Return the columns such as "svm_prob" and "svm_correct"; the first has a model beside it."""
    owners = {name: _owner(name) for name in columns}
    found: dict[str, str | None] = {}
    for name, owner in owners.items():
        parts = set(names.words(name)) - set(owner)
        labels = [n for n in columns if owners[n] == owner and not _BESIDE.search(n.lower())]
        if owner and parts and _BESIDE.search(name.lower()) and len(labels) == 1:
            found[name] = labels[0] if "prob" in name.lower() else None
    return found
