"""Sentences that captions, the finding and the methods paragraph share."""

from collections.abc import Iterable, Sequence

from protocol.report._content import distinct, grouped
from protocol.report._view import View

RELATIONS = {"better": "better than", "worse": "worse than", "equivalent": "equivalent to"}
_CORRECTIONS = {
    "bonferroni": "Bonferroni",
    "holm": "Holm",
    "discrete-holm": "discrete Holm",
    "sidak": "Sidak",
    "bh": "Benjamini-Hochberg",
}
_IN_FOLDS = "the models fitted in the folds, not for the learning method on other training sets"
_SPEAKS_FOR = {
    "holdout": "the models as fitted on this training set",
    "progressive": "the models fitted block by block, on average; the earlier ones had fewer rows "
    "to learn from, so they tend to be a little worse than one fitted on most of the data",
    **dict.fromkeys(("nested-cv", "repeated-cv", "splits"), _IN_FOLDS),
}
RERUN_SCOPE = (
    "The reruns check the search and its fits. They cannot see what was done to the data before "
    "it was sealed, such as selecting features on all rows; protocol audit looks for that."
)

DEFAULT_THRESHOLD = "Validation scores are at each model's default threshold."


def counted(number: float, noun: str) -> str:
    """Return "1 dataset" or "4 datasets"."""
    plural = "" if number == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{number:,.0f} {noun}{plural}"


def listed(names: Iterable[object], most: int | None = None) -> str:
    """Return "a, b and c"; past `most` names, the rest are counted."""
    words = [str(name) for name in names]
    if most is not None and len(words) > most + 1:
        words[most:] = [f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def few(names: Sequence[str], noun: str, most: int = 4) -> str:
    return listed(names) if len(names) <= most else counted(len(names), noun)


def sentences(*parts: str) -> str:
    """Join the sentences that are not empty."""
    return " ".join(filter(None, parts))


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def status(view: View) -> str:
    """Say how far the results can be taken as confirmation, and why."""
    content = view.content
    parts = [f"Status: {content.status}."]
    if kept := still_confirmatory(view):
        parts.insert(0, f"{kept}, because frozen before their data was first opened.")
    if content.status == "external":
        parts.append("The results were made elsewhere, so no seal vouches for them.")
    parts += [f"{capitalized(reason)}." for reason in content.reasons]
    return " ".join(parts)


def still_confirmatory(view: View) -> str:
    if not view.revised:
        return ""
    kept = sum(row.get("status") == "confirmatory" for row in view.whole.family)
    total = counted(len(view.whole.family), "comparison")
    return f"{kept} of {total} {'is' if kept == 1 else 'are'} still confirmatory"


def selection(view: View) -> str:
    """Say that a table shows only some of the models."""
    if not view.left_out:
        return ""
    whole = f", and p stays adjusted for all {counted(view.content.family_size, 'comparison')}"
    return (
        f"The table shows {len(view.models)} of the study's {len(view.whole.models)} models"
        f"{whole if view.content.family_size else ''}."
    )


def correction(view: View) -> str:
    """Name the correction for multiple comparisons."""
    name = view.settings.get("correction")
    return f"the {_CORRECTIONS.get(name, name)} correction" if name else "a correction"


def family(view: View) -> str:
    """Say over what, and how, the p-values are adjusted."""
    size = counted(view.content.family_size, "comparison")
    return f"{correction(view)} over a family of {size}, at level {view.alpha:g}"


def sides(view: View) -> str:
    return "one-sided" if view.settings.get("alternative") == "greater" else "two-sided"


def testing(view: View) -> str:
    """Name the tests, the correction and the family."""
    if not view.family:
        return f"No comparison {'of these models ' if view.left_out else ''}was planned."
    tests = distinct(view.comparisons, "test")
    named = f"Test{'s' if len(tests) > 1 else ''}: {listed(tests)}, {sides(view)}" if tests else ""
    return f"{named or 'No test could be run'}, with {family(view)}."


def default_threshold(view: View) -> str:
    """Say that a validation score is not that of the threshold, which is chosen after it."""
    applies = isinstance(view.settings.get("threshold"), str | dict) and distinct(
        view.tested_scores, "validation"
    )
    return DEFAULT_THRESHOLD if applies else ""


def margin(view: View) -> str:
    """Return the declared margin of equivalence with its unit, or nothing."""
    return view.scale.amount(view.settings["margin"]) if "margin" in view.settings else ""


def seeding(view: View, averaged: str) -> str:
    """Say which seeds were chosen; `averaged` says of "a" or "any other" model that none was."""
    chosen = listed(distinct(view.noted("seed-selected"), "model"))
    chosen = "a random model" if view.settings.get("select_seed") else chosen
    rest = averaged.format("any other" if chosen else "a") if view.seeded else ""
    return sentences(chosen and f"The seed of {chosen} was chosen on validation data.", rest)


def scope(view: View) -> str:
    """Say what the scores of each design speak for."""
    rows = [{**row, "scope": _SPEAKS_FOR.get(row.get("design", ""))} for row in view.tested_scores]
    parts = []
    for meaning, alike in grouped(rows, "scope").items():
        names = distinct(alike, "dataset")
        where = "" if names == view.datasets else f" on {listed(names, 4)}"
        parts.append(meaning and f"The scores{where} speak for {meaning}.")
    return sentences(*parts)


def rerun_limits(view: View) -> str:
    """Say where the reruns on shuffled labels had less than the study, without the advice."""
    messages = distinct(view.noted("reruns-limited"), "message")
    return sentences(*(message.partition(" Set permute_all")[0] for message in messages))
