"""Spaces that are functions of an Optuna trial: calling them, and learning what they hold."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from protocol.errors import InputError
from protocol.search._conditions import steady_conditions
from protocol.search._model import Params
from protocol.search._task import error_text
from protocol.search.sharing._tokens import token

TrialSpace = Callable[[Any], Params]
# What a trial suggested, by name. A choice is held as its position, so this is always JSON.
Draws = dict[str, float]

_SURVEYED = 100
_EXAMPLE = 'lambda trial: {"C": trial.suggest_float("C", 0.01, 100, log=True)}'


@dataclass(frozen=True)
class Proposal:
    """A candidate, what was drawn for it, and Optuna's distribution of each draw."""

    params: Params
    draws: Draws
    distributions: Mapping[str, Any]

    def suggests(self, name: str, key: str) -> bool:
        """Tell whether the parameter `key` is the very value that was suggested as `name`."""
        drawn = self.distributions[name].to_external_repr(self.draws[name])
        return bool(token(drawn) == token(self.params[key]))


def check_optuna(needed_by: str) -> None:
    """Refuse what needs Optuna, if that is missing."""
    try:
        import_module("optuna")
    except ImportError as error:
        raise InputError(
            f'{needed_by} needs Optuna ({error}). Run: pip install "sealed-protocol[optuna]"'
        ) from error


@contextmanager
def quiet_optuna() -> Iterator[Any]:
    """Yield Optuna without its log and warnings, and put the global generators back after."""
    check_optuna("A space that is searched by tpe")
    optuna = import_module("optuna")
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with steady_conditions(), warnings.catch_warnings(action="ignore"):
            yield optuna
    finally:
        optuna.logging.set_verbosity(level)


def propose(space: TrialSpace, trial: Any) -> Proposal | None:
    """Call a space. It rules a candidate out by raising `TrialPruned`, and then there is none."""
    try:
        params = space(trial)
    except import_module("optuna").TrialPruned:
        return None
    except Exception as error:
        drawn = f", after it drew {trial.params}" if trial.params else ""
        raise InputError(
            f"its space raised {error_text(error)}{drawn}. A function must take an Optuna trial "
            f"and return parameters, as {_EXAMPLE} does."
        ) from error
    if not isinstance(params, Mapping) or not all(isinstance(key, str) for key in params):
        raise InputError(
            f"its space returned {params!r:.80}. A function must return the parameters by name, "
            f"as {_EXAMPLE} does; the study fits and scores them."
        )
    given = trial.distributions
    draws = {name: _drawn(given[name], value) for name, value in trial.params.items()}
    return Proposal(dict(params), draws, given)


def _drawn(distribution: Any, value: Any) -> Any:
    """Return a number, or a choice's position. Optuna's own takes 1, 1.0 and True for the same."""
    if not hasattr(distribution, "choices"):
        return value
    same = (at for at, each in enumerate(distribution.choices) if token(each) == token(value))
    return next(same, int(distribution.to_internal_repr(value)))


def survey(space: TrialSpace) -> list[Proposal]:
    """Return some random candidates, always the same. Only calling a function shows its space."""
    with quiet_optuna() as optuna:
        study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
        found = [each for _ in range(_SURVEYED) if (each := propose(space, study.ask()))]
    if not found:
        raise InputError(f"its space pruned all of {_SURVEYED} random trials. Let more pass.")
    return found


def sampled_grids(space: TrialSpace) -> list[dict[str, list[Any]]]:
    """Return a survey as grids of one candidate each, which can be checked like any space."""
    found = survey(space)
    for each in found[:3]:
        if token(replay(space, each.draws)) != token(each.params):
            raise InputError(
                "its space gave two candidates for the same suggestions, so a winner could not be "
                "made again. Draw every value with trial.suggest_..., and keep no state."
            )
    return [{key: [value] for key, value in each.params.items()} for each in found]


def replay(space: TrialSpace, draws: Draws) -> Params:
    """Return the candidate for which a trial once suggested `draws`."""
    with quiet_optuna() as optuna:

        class Repeating(optuna.samplers.RandomSampler):  # type: ignore[name-defined, misc]
            def sample_independent(self, study: Any, trial: Any, name: str, kind: Any) -> Any:
                return kind.to_external_repr(draws[name])

        with suppress(InputError):
            if found := propose(space, optuna.create_study(sampler=Repeating()).ask()):
                return found.params
    raise InputError(
        f"The space no longer gives a candidate for {draws}, which it once drew. Undo the edit of "
        "its function, or of the values that it reads."
    )
