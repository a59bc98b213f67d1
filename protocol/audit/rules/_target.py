"""A feature is computed from the same row's label."""

from collections.abc import Iterator

from protocol.audit._events import Column, Score, Step, Training
from protocol.audit.rules._finding import Finding, Rule, at, path_to
from protocol.audit.rules._preprocessing import leaks
from protocol.audit.rules._trace import Trace

_FIX = "Remove it from the features. Use only what is known before the label is."


def check(trace: Trace) -> Iterator[Finding]:
    scored = {model.order: score for score in trace.results for model in score.models}
    for order, score in scored.items():
        fit = trace.fits.get(order)
        if fit is None or not fit.paired or fit.label.origin is None:
            continue
        if finding := _rule_over_features(fit, score):
            yield finding
        for index, feature in enumerate(fit.features):
            if fit.label.origin not in feature.ancestry or _is_simulated(fit, feature):
                continue
            name = f'"{feature.name}"' if feature.name else f"in column {index}"
            name = f" {name}" if feature.name or len(fit.features) > 1 else ""
            itself = feature.origin is fit.label.origin
            made = feature.made or (None if itself or not feature.origin else feature.origin.place)
            if itself and (
                made is None or feature.name == fit.label.name or made == fit.label.made
            ):
                place = fit.place
                message = (
                    f"The feature{name} of the model trained here is the label, or the column "
                    "that the label is made from."
                )
            elif itself and made and made == fit.label.origin.place:
                place = made
                message = (
                    f"The label is made from the feature{name}, which is computed here and stays "
                    f"in the model trained at {at(fit.place, place)}."
                )
            else:
                place = made or fit.place
                message = (
                    f"The feature{name} is computed here from the same row's label, and the model "
                    f"at {at(fit.place, place)} is trained on it."
                )
            path = path_to(score, Step(place, "given their label", len(fit.rows)))
            yield Finding("error", place, message, _FIX, len(score.rows), path)
    for score, lesson, count in leaks(trace):
        if lesson.groups is not None and score.label in lesson.reads and score.models:
            message = f"This {lesson.what} takes in each row's own label, and becomes a feature."
            fix = "Encode the target out of fold, with TargetEncoder inside a Pipeline."
            yield Finding("error", lesson.place, message, fix, count, path_to(score))


def _rule_over_features(fit: Training, score: Score) -> Finding | None:
    """Find a label that is computed from several columns, all of which stay features."""
    roots = {each for each in fit.label.parents if each.kind not in ("derived", "constant")}
    if fit.label.origin is None or len(roots) < 2 or any(each.kind != "loaded" for each in roots):
        return None
    used = {
        each.origin: each.name or f"column {index}"
        for index, each in enumerate(fit.features)
        if each.origin in roots
    }
    if len(used) < len(roots) or any(fit.label.origin in each.ancestry for each in fit.features):
        return None
    place = fit.label.origin.place
    names = [f'"{name}"' for name in used.values()]
    listed = f"{', '.join(names[:-1][:5])} and {names[-1] if len(names) < 7 else 'others'}"
    message = (
        f"The label is computed here from {listed}, which stay features of the model trained at "
        f"{at(fit.place, place)}. The model only has to find the rule again."
    )
    fix = "Remove these columns from the features, or predict a label that was observed."
    return Finding("error", place, message, fix, len(score.rows), path_to(score))


def _is_simulated(fit: Training, feature: Column) -> bool:
    """Tell made-up data in which the class causes a noisy measurement, as in `2 * y + noise`."""
    label = fit.label.ancestry
    if any(origin.kind == "loaded" for origin in label):
        return False
    others = [each.ancestry for each in fit.features if fit.label.origin not in each.ancestry]
    honest = frozenset().union(*others)
    noise = {origin for origin in feature.ancestry - label - honest if origin.kind == "drawn"}
    return bool(noise) and not any(origin.kind != "constant" for origin in label & honest)


RULE = Rule(
    "target-leak",
    "A feature is computed from the same row's label, or the label from the features.",
    "The model reads the answer from its input, and that input will not exist for a new row.",
    check,
)
