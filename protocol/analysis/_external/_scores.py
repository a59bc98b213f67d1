"""Analyse scores by fold, by seed or by dataset, when the rows behind them are not at hand."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from protocol.analysis._best import among_best
from protocol.analysis._contrast import failed, matched_evidence, side, untested
from protocol.analysis._external._columns import as_names, require_filled
from protocol.analysis._external._predictions import no_results
from protocol.analysis._scores import FEW_SEEDS, few_seeds, seed_range
from protocol.analysis._tables import Row
from protocol.core._metrics import Metric
from protocol.core._notes import Note
from protocol.core._options import Options
from protocol.errors import InputError
from protocol.stats._means import ROUNDING, Estimate, difference_of_means, mean_of

_MOST_FOLDS = 10  # more are as a rule the numbered splits of a repeated cross-validation
USUAL_TEST_SIZE = 0.2


@dataclass(frozen=True)
class ScoreSet:
    """One dataset's scores for each model. `overlap` is n_test / n_train; None without folds."""

    dataset: str
    metric: Metric
    by_model: dict[str, pd.Series]
    overlap: float | None
    notes: list[Note]

    @classmethod
    def of(
        cls, dataset: str, metric: Metric, frame: pd.DataFrame, test_size: float | None
    ) -> "ScoreSet":
        """Index the scores by what they are from."""
        present = [name for name in ("repeat", "seed", "fold") if name in frame]
        keys = [name for name in present if frame[name].notna().any()]
        gaps = frame.groupby("model", sort=False)["score"].agg(["count", "size"])
        frame = frame[frame["score"].notna()]
        keys = [name for name in keys if frame[name].nunique() > 1]
        splits = [name for name in keys if name != "seed"]
        if "seed" in keys and splits and not frame.duplicated(["model", *splits]).any():
            # A benchmark may give each run a seed of its own, which then pairs nothing.
            keys = splits if frame.groupby(splits)["seed"].nunique().max() > 1 else keys
        require_filled(frame, [name for name in keys if keys != ["seed"]], f'"{dataset}"')
        frame = frame.assign(**{name: as_names(frame[name]) for name in keys})
        if len(twice := frame[frame.duplicated(["model", *keys])]):
            raise InputError(
                f'Model "{twice["model"].iloc[0]}" has several scores on "{dataset}" that nothing '
                'tells apart. Number them in a column "fold", "repeat" or "seed".'
            )
        indexed = frame.set_index(keys).sort_index() if keys else frame
        by_model = {model: lines["score"] for model, lines in indexed.groupby("model")}
        sized = test_size is not None or "n_test" in frame and frame["n_test"].notna().any()
        resampled = bool(keys) and (sized or keys != ["seed"])
        if resampled:
            gaps["size"] = np.maximum(gaps["size"], len(indexed.index.unique()))
        effect = (
            "Its comparisons there count as failed, since the rest would flatter it."
            if resampled
            else "If those runs failed, the rest flatter it."
        )
        notes = [
            Note(
                "missing-results",
                f'Model "{model}" on "{dataset}" lacks {size - count} of {size} scores. {effect}',
                dataset,
                model,
            )
            for model, count, size in gaps.itertuples()
            if 0 < count < size and (not resampled or count < len(indexed.index.unique()))
        ]
        overlap = _overlap(dataset, frame, keys, test_size, notes) if resampled else None
        return cls(dataset, metric, by_model, overlap, notes)

    @property
    def incomplete(self) -> list[str]:
        """The models that lack a split which another one has."""
        if self.overlap is None:
            return []
        splits = len(pd.concat(self.by_model.values()).index.unique())
        return [model for model, scores in self.by_model.items() if len(scores) < splits]

    @property
    def single(self) -> bool:
        """Whether every model has just one score."""
        return all(len(scores) == 1 for scores in self.by_model.values())

    def score_row(self, model: str, alpha: float) -> Row:
        """Return a row of `scores`, whose `n` counts the scores behind it."""
        row: Row = {"dataset": self.dataset, "model": model, "metric": self.metric.name}
        row["design"] = None if self.overlap is None else "splits"
        if model not in self.by_model:
            return row | {"n": 0, "seeds": 0, "status": "failed"}
        values = self.by_model[model].to_numpy()
        seeded = self.overlap is None and np.ptp(values) > 0
        by_seed = values.tolist() if seeded else [float(values.mean())]
        row |= {"estimate": float(values.mean()), "n": len(values), "seeds": len(by_seed)}
        row |= seed_range(by_seed) | {"status": "ok"}
        if np.ptp(values) == 0:  # scores that do not vary tell nothing about their error
            return row
        mean = mean_of(values, self.overlap or 0.0).test(alpha=alpha)
        low, high = self.metric.bounds(n_classes=3)
        if values.min() < low or values.max() > high:  # on another scale, such as percent
            low, high = -math.inf, math.inf
        method = "t over seeds" if seeded else "Nadeau-Bengio corrected t"
        return row | {"low": max(mean.low, low), "high": min(mean.high, high), "method": method}

    def contrast(self, model: str, versus: str, options: Options) -> Row:
        """Return the columns of a comparison that do not depend on its family."""
        if model not in self.by_model or versus not in self.by_model:
            return failed()
        mine, theirs = self.by_model[model], self.by_model[versus]
        if self.overlap is not None:
            return self._over_folds(model, versus, options)
        if np.ptp(mine.to_numpy()) == np.ptp(theirs.to_numpy()) == 0:
            cause = "each model has one score; compare their predictions instead"
            return untested(float(mine.iloc[0] - theirs.iloc[0]), cause, options)
        estimate = difference_of_means(mine.to_numpy(), theirs.to_numpy())
        why = "The scores come from seeds, and one model's seed tells nothing about another's."
        return _tested(estimate, options) | {"test": "Welch t over seeds", "why": why}

    def best(self, options: Options) -> set[str] | None:
        """Return the models that are among the best; single scores cannot tell."""
        if self.single:
            return None
        ahead = options.model_copy(update={"alternative": "greater", "margin": None})
        whole = self.by_model.keys() - self.incomplete
        means = {name: self.by_model[name].mean() for name in sorted(whole)}
        return among_best(means, lambda a, b: self.contrast(a, b, ahead)["p"], options)

    def all_notes(self, models: list[str]) -> Iterator[Note]:
        """Say what the scores lack, and what their tests cannot show."""
        yield from self.notes
        for model in models:
            if model not in self.by_model:
                yield no_results(self.dataset, model)
            elif self.overlap is None and self.by_model[model].nunique() > 1:
                yield Note(
                    "seeds-only",
                    "Scores by seed show only how much the seed matters on one test set; other "
                    "test rows could give another answer. Compare predictions to allow for that. "
                    "If each seed drew another split, give test_size.",
                )
                if len(self.by_model[model]) < FEW_SEEDS:
                    yield few_seeds(self.dataset, model, len(self.by_model[model]))
            elif self.overlap is None and len(self.by_model[model]) == 1 and not self.single:
                message = (
                    f'Model "{model}" on "{self.dataset}" has one score, which counts as exact. '
                    "If the model uses randomness, p is too small: add its other seeds."
                )
                yield Note("few-seeds", message, self.dataset, model)

    def _over_folds(self, model: str, versus: str, options: Options) -> Row:
        mine, theirs = self.by_model[model], self.by_model[versus]
        if len(lone := mine.index.symmetric_difference(theirs.index)):
            if len(mine.index.intersection(theirs.index)):
                return failed()
            place = " and ".join(mine.index.names)
            raise InputError(
                f'Cannot pair "{model}" and "{versus}" on "{self.dataset}": only one has a score '
                f"for {place} {lone[0]}. Score every model on the same splits."
            )
        differences, size = (mine - theirs).to_numpy(), float(mine.abs().max())
        if len(differences) == 1:
            return untested(float(differences[0]), "they have only one split", options)
        gains = differences if options.tested.greater_is_better else -differences
        return _tested(mean_of(differences, self.overlap or 0.0, size), options) | {
            "wins": int((gains > ROUNDING * size).sum()),
            "losses": int((gains < -ROUNDING * size).sum()),
            "test": "Nadeau-Bengio corrected t",
            "why": "The splits share training rows, so a plain t-test would reject too often.",
        }


def _tested(estimate: Estimate, options: Options) -> Row:
    both = estimate.test(alpha=options.alpha)
    row: Row = {"difference": both.estimate, "p": estimate.test(side(options)).pvalue}
    row |= {"low": both.low, "high": both.high, "variance": estimate.se**2, "df": estimate.df}
    if options.margin is not None:
        row["p_equivalent"] = max(
            estimate.test("greater", against=-options.margin).pvalue,
            estimate.test("less", against=options.margin).pvalue,
        )
    greater, less = estimate.test("greater").pvalue, estimate.test("less").pvalue
    return row | matched_evidence(greater, less, estimate.independent, options)


def _overlap(
    dataset: str, frame: pd.DataFrame, keys: list[str], test_size: float | None, notes: list[Note]
) -> float:
    if "fold" in keys and "seed" in keys:
        notes.append(
            Note(
                "seeds-as-repeats",
                "Each seed counts as another split into folds. If the seeds share their folds, "
                "average over them first; else p is too small.",
            )
        )
    if test_size is not None:
        return test_size / (1 - test_size)
    sizes = frame.reindex(columns=["n_train", "n_test"])
    if sizes.notna().any(axis=None):
        numbers = sizes.apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
        if not (np.isfinite(numbers) & (numbers > 0)).all():
            raise InputError(
                f'n_train and n_test of "{dataset}" must both be above 0 on every line.'
            )
        return float(numbers[:, 1].mean() / numbers[:, 0].mean())
    folds = _folds_in_a_repeat(frame, keys)
    plain = 1 < folds <= _MOST_FOLDS
    share = 1 / folds if plain else USUAL_TEST_SIZE
    message = (
        f'Each split of "{dataset}" is taken to test {share:.0%} of the rows'
        f"{f', as in {folds}-fold cross-validation' if plain else ''}. If that is wrong, so is p: "
        "give test_size, or the columns n_train and n_test."
    )
    notes.append(Note("test-size-assumed", message, dataset))
    return float(share / (1 - share))


def _folds_in_a_repeat(frame: pd.DataFrame, keys: list[str]) -> int:
    """Count the folds of one cross-validation, although their numbers may run on in the next."""
    if "fold" not in keys:
        return 1
    repeats = [name for name in keys if name != "fold"]
    return int(frame.groupby(["model", *repeats])["fold"].nunique().max())
