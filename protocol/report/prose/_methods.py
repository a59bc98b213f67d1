"""The methods paragraph. It says only what the record holds."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from protocol.report._content import Record, distinct, grouped, records
from protocol.report._view import View, failed
from protocol.report.prose import _wording as wording
from protocol.report.prose._searched import searched
from protocol.report.prose._wording import counted, listed, sentences

_SPLITS = {
    "holdout": "a stratified random {share}of the rows was held out for testing",
    "grouped": "whole groups were held out for testing, about {share}of the rows",
    "ordered": "the latest {share}of the rows was held out for testing, and validation ran forward",
    "official": "the test set that comes with the data was used",
    "nested-cv": "every row was tested once by {outer}nested cross-validation, with all tuning "
    "inside each outer training fold",
    "repeated-cv": "every row was tested once in each of {repeats}repeats of {outer}"
    "cross-validation, with all tuning inside each outer training fold",
    "splits": "the splits that come with the data were used, with all tuning inside each "
    "training part",
    "progressive": "the rows were cut into blocks for progressive validation: the models were "
    "tuned on the first blocks, and each later block was predicted by the frozen models, fitted "
    "on all the blocks before it",
}
_UCI = "UCI Machine Learning Repository"
_SAID_OF_RERUNS = re.compile(r"The search was rerun on shuffled labels( on .+ only( and|(?=\.)))?")
_TPE = "Optuna's tree-structured Parzen estimator (TPE)"


def methods(view: View) -> str:
    """Return a paragraph for a paper: data, split, search, seeds, tests, looks and versions."""
    parts = (_data, _split, _search, searched, _final_fits, _tests, _checks, _looks, _software)
    return sentences(*(part(view) for part in parts))


def _data(view: View) -> str:
    known = {row["dataset"]: row for row in records(view.content.datasets)}
    citations = {name: (row.get("citation") or "").rstrip(".") for name, row in known.items()}
    cited = [name for name in view.datasets if citations.get(name, "").endswith(f". {_UCI}")]
    source = ""
    if len(cited) > 1:
        citations |= {name: citations[name].removesuffix(f". {_UCI}") for name in cited}
        source = f"{'All' if cited == view.datasets else listed(cited)} are from the {_UCI}."
    described = [_dataset(it, known.get(it, {}), citations.get(it, "")) for it in view.datasets]
    return sentences(
        f"We evaluated {counted(len(view.models), 'model')} ({listed(view.models)}) on "
        f"{counted(len(described), 'dataset')}: {listed(described)}.",
        source if cited == view.datasets else source and f"Of these, {source}",
    )


def _dataset(name: str, row: Record, citation: str) -> str:
    nouns = {"rows": "row", "features": "feature", "classes": "class", "groups": "group"}
    sizes = ", ".join(counted(row[key], noun) for key, noun in nouns.items() if row.get(key))
    details = "; ".join(filter(None, [sizes, citation]))
    return f"{name} ({details})" if details else name


def _split(view: View) -> str:
    designs = grouped(records(view.content.datasets), "design")
    size, outer = view.settings.get("test_size"), view.settings.get("outer_folds")
    share = f"{100 * size:.4g}% " if size and size < 1 else "part "
    parts = []
    for design, rows in designs.items():
        if design in _SPLITS:
            where = "each dataset" if len(rows) > 1 else "this dataset"
            where = where if len(designs) == 1 else listed(distinct(rows, "dataset"))
            how = _SPLITS[design].format(
                share=share,
                outer=f"{outer}-fold " if outer else "",
                repeats=f"{view.settings['repeats']} " if "repeats" in view.settings else "the ",
            )
            parts.append(f"For {where}, {how}.")
    for design, cut in {
        "nested-cv": "folds",
        "repeated-cv": "folds",
        "progressive": "blocks",
    }.items():
        if whole := distinct((r for r in designs.get(design, ()) if r.get("groups")), "dataset"):
            parts.append(f"The {cut} of {listed(whole)} kept each group whole.")
    ordered = distinct(view.noted("ordered-rows"), "dataset")
    if timed := [r["dataset"] for r in designs.get("progressive", ()) if r["dataset"] in ordered]:
        parts.append(f"The blocks of {listed(timed)} followed each other in time.")
    if parts and "seed" in view.settings:
        parts.append(f"The study's random seed was {view.settings['seed']}.")
    return sentences(*parts)


def _search(view: View) -> str:
    models = view.about.get("models", ())
    tried = distinct((row for row in view.scores if row.get("trials") or failed(row)), "model")
    outside = [m["name"] for m in models if m.get("outside") or m["name"] not in tried]
    inside = [model for model in models if model["name"] not in outside]
    parts = []
    if "budget" in view.settings and "folds" in view.settings and inside:
        parts.append(
            f"{'The models that we fitted' if outside else 'All models'} were tuned for "
            f"{view.scale.name} on the same {view.settings['folds']} validation folds, with at "
            f"most {counted(view.settings['budget'], 'trial')} for each model and dataset."
        )
        parts += _strategies(view, inside)
    if searching := distinct(view.noted("inner-search"), "model"):
        parts.append(f"The candidates of the searches inside {listed(searching)} count as trials.")
    if beyond := _beyond_budget(view):
        parts.append(f"Counting every edit and round, the trials reached {listed(beyond)}.")
    if prepared := [model["name"] for model in inside if model.get("preprocess")]:
        which = "" if len(prepared) == len(inside) else f" for {listed(prepared)}"
        parts.append(f"Imputation, scaling and encoding were fitted inside each fold{which}.")
    parts += [
        f"For {model['name']}, {100 * model['eval_set']:g}% of each training part was held out "
        "for early stopping."
        for model in inside
        if model.get("eval_set")
    ]
    if outside:
        parts.append(f"The record does not cover the training of {listed(outside)}.")
    return sentences(*parts)


def _strategies(view: View, models: Sequence[Record]) -> Iterator[str]:
    if view.settings.get("search") == "race":
        yield (
            "The candidates were raced: those that share a fit went together, and the worse half "
            "was dropped after the first fold and again after the second. Dropped candidates count "
            "as trials."
        )
        if parted := distinct(view.noted("raced-on-parts"), "dataset"):
            yield (
                f"On {listed(parted)}, one or both of these rounds trained on a part of the rows "
                "instead: a ninth or a third."
            )
        if large := distinct(view.noted("folds-not-needed"), "dataset"):
            yield (
                f"On {listed(large)}, validation used only as many of the folds as hold 10,000 "
                "rows or groups, with 500 rows of each class."
            )
    if view.settings.get("search") == "tpe":
        yield f"Where a space held more candidates than that, they were proposed by {_TPE}."
    elif own := [model["name"] for model in models if model.get("search") == "tpe"]:
        raced = ", and were not raced" if view.settings.get("search") == "race" else ""
        yield f"The candidates of {listed(own)} were proposed by {_TPE}{raced}."


def _beyond_budget(view: View) -> list[str]:
    most = {
        model: max(row.get("trials") or 0 for row in rows)
        for model, rows in grouped(view.tested_scores, "model").items()
    }
    budget = view.settings.get("budget", math.inf)
    return [f"{trials:.0f} for {model}" for model, trials in most.items() if trials > budget]


def _final_fits(view: View) -> str:
    counts = sorted({int(row["seeds"]) for row in view.seeded})
    mean = f"the mean over {' or '.join(map(str, counts))} seeds"
    parts = [wording.seeding(view, f"For {{}} model that uses randomness we report {mean}.")]
    if isinstance(rule := view.settings.get("threshold"), float):
        parts.append(f"A row was called positive at a probability of {rule:g} or more.")
    elif rule:
        goal = f"for the best {view.scale.name}" if rule == "best" else "to maximise Youden's index"
        if isinstance(rule, Mapping):
            goal = listed(f"for a {name} of {100 * value:.4g}%" for name, value in rule.items())
        parts.append(f"Decision thresholds were chosen on out-of-fold predictions, {goal}.")
    if view.weighted:
        fitted = " and in the fits that we made" if "budget" in view.settings else ""
        without = listed(distinct(view.noted("weights-not-taken"), "model"))
        parts.append(f"The rows of {listed(view.weighted)} were weighted in every score{fitted}.")
        parts.append(
            without and f"These models take no weights, and were fitted without: {without}."
        )
    if lost := view.failures:
        parts.append(f"These models failed, and still count in the family: {listed(lost)}.")
    return sentences(*parts)


def _tests(view: View) -> str:
    kinds = listed(distinct(view.scores, "method"))
    metrics = listed(scale.name for scale in view.scales.values())
    intervals = f" with {view.level} confidence intervals ({kinds})" if kinds else ""
    scores = sentences(f"We report {metrics}{intervals}.", wording.scope(view))
    if not view.family:
        return scores
    tests = listed(distinct(view.comparisons, "test"))
    if not tests:
        return sentences(scores, "No comparison could be tested.")
    margin = wording.margin(view)
    return sentences(
        scores,
        f"Differences in {view.scale.name} were tested {wording.sides(view)} ({tests}), "
        f"with {wording.family(view)}.",
        margin and f"Equivalence within {margin} was judged by two one-sided tests.",
        "Across datasets we used Wilcoxon's signed-rank test, with the same correction over its "
        f"own {counted(len(view.summary), 'pair')}."
        if distinct(view.summary, "p") and not view.pooled
        else "",
        "For the mean difference on these very datasets we pooled their variances in a t-test, "
        "corrected likewise."
        if distinct(view.summary, "pooled_p")
        else "",
    )


def _checks(view: View) -> str:
    reruns = [row for row in view.randomization if row.get("permutations")]
    parts = []
    if distinct(view.randomization, "chance_p"):
        parts.append("Each model was tested against chance by permuting the test labels.")
    if reruns:
        times = " or ".join(f"{number:.0f}" for number in sorted(distinct(reruns, "permutations")))
        limits = _SAID_OF_RERUNS.sub("", wording.rerun_limits(view))
        parts.append(
            f"To check the search for bias, that of {listed(distinct(reruns, 'model'))} was rerun "
            f"{times} times on shuffled labels of {listed(distinct(reruns, 'dataset'))}"
            f"{f',{limits}' if limits.startswith(' ') else limits or '.'}"
        )
        if view.settings.get("permutations") == "auto":
            parts.append("The reruns stopped by a fixed rule, once their answer was clear.")
        parts.append("That check does not cover what was done to the data before it was sealed.")
    return sentences(*parts)


def _looks(view: View) -> str:
    content, events = view.content, view.about.get("timeline", ())
    parts = []
    if content.status == "confirmatory":
        parts.append("The models and comparisons were frozen before the one look at the test data.")
    if view.replication:
        parts.append("The study repeats the frozen plan of an earlier one on new rows.")
    if view.about.get("passphrase"):
        parts.append("The test data was sealed with a passphrase.")
    if exports := sum(event["event"] == "export" for event in events):
        parts.append(f"The record holds {counted(exports, 'export')} from the study.")
    parts.append(wording.status(view))
    if reasons := [
        f'"{e["detail"]}"' for e in events if e["event"] == "reopen" and e.get("detail")
    ]:
        parts.append(f"Reasons given for reopening: {listed(reasons)}.")
    return sentences(*parts)


def _software(view: View) -> str:
    versions = listed(f"{name} {number}" for name, number in view.about.get("versions", {}).items())
    earlier = view.about.get("tuning_versions", {})
    tuning = listed(f"{name} {number}" for name in earlier for number in earlier[name])
    receipt = view.about.get("receipt")
    return sentences(
        versions and f"We used {versions}{' at the opening' if tuning else ''}.",
        tuning and f"Tuning was done with {tuning}.",
        f"The receipt of the frozen plan is {receipt}." if receipt else "",
    )
