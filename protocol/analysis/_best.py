"""The set of models on one dataset that may be its best."""

from collections.abc import Callable, Mapping

from protocol.analysis._contrast import lead_p
from protocol.analysis._fits import require_paired
from protocol.analysis._measure import Measure
from protocol.core._options import Options
from protocol.errors import InputError


def among_best(
    scores: Mapping[str, float], lead: Callable[[str, str], float], options: Options
) -> set[str] | None:
    """Drop each model that another beats at a one-sided alpha / (models - 1).

    The truly best model has no more rivals than that, so it stays with a chance of 1 - alpha.
    `lead` gives the p-value for the first of two being better. None: they cannot be compared.
    """
    ranked = sorted(scores, key=scores.__getitem__, reverse=options.tested.greater_is_better)
    level = options.alpha / max(len(ranked) - 1, 1)
    try:
        return {
            model
            for place, model in enumerate(ranked)
            if not any(lead(rival, model) <= level for rival in ranked[:place])
        }
    except InputError:  # only a planned pair has to be on the same rows
        return None


def best_measures(measures: Mapping[str, Measure], options: Options) -> set[str] | None:
    """Return the names of the measures that are among the best."""
    if len(measures) > 1 and any(measure.too_few for measure in measures.values()):
        return None
    paired: set[str] = set()

    def lead(rival: str, model: str) -> float:
        if model not in paired:  # its first rival is the leader, so all pair with each other
            require_paired(measures[rival].fits, measures[model].fits)
            paired.add(model)
        return lead_p(measures[rival], measures[model])

    return among_best({name: measure.value for name, measure in measures.items()}, lead, options)
