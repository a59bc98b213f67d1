"""Rerun the whole program on shuffled labels."""

import math

from protocol.audit._events import Score, Shuffled, models_in
from protocol.audit._execution import Program, Shuffle
from protocol.audit.program._launch import launch
from protocol.audit.rules import Trace
from protocol.audit.rules._shuffled import Randomization


def randomize(program: Program, trace: Trace, runs: int) -> Randomization:
    final = trace.final
    if any(score.kind == "sealed" for score in trace.results):
        return Randomization(final, runs, problem="A sealed study is not rerun on other labels.")
    if final is None or final.value is None or final.label is None:
        return Randomization(final, runs, problem="No final score was traced back to its labels.")
    read = [origin for model in models_in(final.models) for origin in model.reads]
    labels = frozenset((origin.place, origin.serial) for origin in [final.label, *read])
    scores, problem = [], None
    for seed in range(runs):
        outcome = launch(program, "dropped", Shuffle(labels, seed))
        rerun = Trace(outcome.events)
        if outcome.failures:
            problem = f"A rerun gave no score. {outcome.failures[0][1].replace(' here', '')}"
        elif not rerun.all(Shuffled):
            return Randomization(final, runs, problem="The labels could not be shuffled.")
        elif score := _counterpart(rerun, final):
            scores.append(score)
        else:
            problem = "A rerun did not reach the final score."
    return Randomization(final, runs, tuple(scores), problem)


def _counterpart(rerun: Trace, final: Score) -> Score | None:
    same = [
        score
        for score in rerun.results
        if (score.place, score.metric) == (final.place, final.metric)
        if score.value is not None and math.isfinite(score.value)
    ]
    same = [score for score in same if not rerun.is_on_training_rows(score)] or same
    return max(same, key=rerun.lateness, default=None)
