"""A report's content as plain rows, with the facts that several parts of a report need."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

from protocol.report._content import Content, Record, distinct, finite, grouped, records
from protocol.report._numbers import Scale

_MIRRORED = {"better": "worse", "worse": "better"}


class View:
    """Read-only rows and lookups over a `Content`. One of some models only knows the `whole`."""

    def __init__(self, content: Content) -> None:
        self.content, self.whole = content, self
        self.about = content.about
        self.settings: dict[str, Any] = {
            key: value for key, value in self.about.get("settings", {}).items() if value is not None
        }
        self.alpha: float = self.settings.get("alpha", 0.05)
        self.level = f"{100 * (1 - self.alpha):.6g}%"

        self.scores = records(content.scores)
        self.datasets: list[str] = distinct(self.scores, "dataset")
        self.models: list[str] = distinct(self.scores, "model")
        self._by_metric = by_metric = grouped(self.scores, "metric")
        self.scales = {metric: self.scale_of(metric) for metric in by_metric}
        tested = next((name for name in self.settings.get("metric", ()) if name in by_metric), None)
        metric = tested or next(iter(by_metric), "score")
        self.scale = self.scale_of(metric)
        self.tested_scores = by_metric.get(metric, [])
        self.cells = {(row["dataset"], row["model"]): row for row in self.tested_scores}
        self.seeded = [row for row in self.scores if (row.get("seeds") or 1) > 1]
        self.spread_over_seeds = [
            row
            for row in grouped(self.seeded, "metric").get(metric, [])
            if finite(row.get("seed_min"), row.get("seed_max"))
        ]
        self.failures = [f"{r['model']} on {r['dataset']}" for r in self.tested_scores if failed(r)]

        self.family = records(content.comparisons)
        self.comparisons = [row for row in self.family if row.get("current", True)]
        self.randomization = records(content.randomization)
        self.summary = records(content.summary) if len(self.datasets) > 1 else []
        self.replication = records(content.replication)
        self.notes = records(content.notes)
        self.reference = self._reference()
        self._pairs = {
            (row["dataset"], row["model"], row["versus"]): row for row in self.comparisons
        }

    def showing(self, models: Sequence[str]) -> Self:
        """Keep the rows of these models, and their pairs with each other and with the reference."""
        part, sides = copy(self), {*models, self.reference}
        part.models = list(models)
        for name in ("scores", "tested_scores", "spread_over_seeds", "randomization"):
            setattr(part, name, [row for row in getattr(self, name) if row["model"] in models])
        for name in ("family", "comparisons", "summary", "replication"):
            rows = getattr(self, name)
            setattr(part, name, [row for row in rows if {row["model"], row["versus"]} <= sides])
        return part

    @property
    def left_out(self) -> list[str]:
        return [model for model in self.whole.models if model not in self.models]

    @property
    def steps(self) -> list[Record]:
        """The comparisons of an ablation: those between two shown models that are no baselines.

        If the plan lists its pairs and each holds a baseline, they are all steps.
        """
        shown = [row for row in self.comparisons if {row["model"], row["versus"]} <= {*self.models}]
        baselines = {each["name"] for each in self.about.get("models", ()) if each.get("baseline")}
        own = [row for row in shown if baselines.isdisjoint((row["model"], row["versus"]))]
        return own if own or isinstance(self.settings.get("compare", ""), str) else shown

    @property
    def revised(self) -> bool:
        """Tell whether some comparisons are confirmatory although the study no longer is."""
        return self.content.status == "exploratory" and any(
            row.get("status") == "confirmatory" for row in self.whole.family
        )

    @property
    def pooled(self) -> bool:
        """Tell whether the comparisons are the summary's own, as with one score a dataset."""
        return any(row["dataset"] not in self.datasets for row in self.comparisons)

    def is_exploratory(self, comparison: Record) -> bool:
        """Tell whether a comparison is exploratory among others that are still confirmatory."""
        return self.revised and comparison.get("status") != "confirmatory"

    def estimate(self, dataset: str, model: str) -> float | None:
        return self.cells.get((dataset, model), {}).get("estimate")

    def noted(self, code: str) -> list[Record]:
        """Return the notes of one code."""
        return [note for note in self.notes if note["code"] == code]

    @property
    def weighted(self) -> list[str]:
        """The datasets whose rows have weights."""
        return distinct(self.noted("weighted-rows"), "dataset")

    def scale_of(self, metric: str) -> Scale:
        """Return a metric's scale, also of one that only an earlier round used."""
        is_loss = metric in self.about.get("lower_is_better", ())
        kind = self.about.get("metric_kinds", {}).get(metric)
        return Scale.fitting(metric, self._by_metric.get(metric, []), is_loss, kind)

    def comparison(self, dataset: str, model: str, other: str | None) -> Record | None:
        """Return the planned comparison of two models, whichever way round it was planned."""
        return self._pairs.get((dataset, model, other)) or self._pairs.get((dataset, other, model))

    def verdict(self, dataset: str, model: str, other: str | None) -> str | None:
        """Return the verdict on `model` against `other`, or None if they were not compared."""
        row = self.comparison(dataset, model, other)
        if row is None:
            return None
        verdict: str = row["verdict"]
        return verdict if row["model"] == model else _MIRRORED.get(verdict, verdict)

    def _reference(self) -> str | None:
        firsts: list[str] = distinct(self.comparisons, "model")
        declared: str | None = self.settings.get("reference")
        if len(firsts) == 1 and declared not in firsts:
            return firsts[0]
        return declared if declared in self.models else None


def failed(score: Record) -> bool:
    """Tell whether a row of the scores stands for a model that could not be fitted."""
    return score.get("status") == "failed"
