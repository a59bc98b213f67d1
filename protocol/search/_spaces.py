"""Search spaces: the candidates that a budget buys, and what a report says about a space."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.model_selection import ParameterGrid

from protocol.errors import InputError
from protocol.search._model import Model, Params
from protocol.search._trial_spaces import TrialSpace, survey
from protocol.search.sharing._tokens import token

# A space that gives this many repeats in a row, times the candidates so far, has run out.
_PATIENCE = 100
_MOST_REPEATS = 100  # A grid of more times the candidates was cut by a budget, and is not walked.

# A winner at one of these values is at the end of what the parameter allows or can gain.
_LOWEST = {
    **dict.fromkeys(("degree", "max_depth", "min_samples_leaf", "min_child_samples"), 1),
    **dict.fromkeys(("n_components", "n_neighbors", "p"), 1),
    **dict.fromkeys(("max_leaf_nodes", "min_samples_split", "num_leaves"), 2),
}
_SHARES = {"colsample_bytree", "l1_ratio", "max_features", "max_samples", "subsample"}


@dataclass(frozen=True)
class ValueRange:
    """Values from `low` to `high`, both included, drawn as from a SciPy distribution."""

    low: float
    high: float
    log: bool
    integer: bool

    def rvs(self, random_state: np.random.RandomState) -> float:
        """Draw one value."""
        top = self.high + 1 if self.integer else self.high
        if self.log:
            value = math.exp(random_state.uniform(math.log(self.low), math.log(top)))
        else:
            value = random_state.uniform(self.low, top)
        value = min(max(value, self.low), self.high)
        return math.floor(value) if self.integer else float(value)

    def support(self) -> tuple[float, float]:
        """Return both ends."""
        return self.low, self.high


def value_range(low: float, high: float, log: bool = False, integer: bool = False) -> ValueRange:
    """Make the distribution that a plan writes as `{low, high, log}`."""
    if not (math.isfinite(low) and math.isfinite(high) and low < high):
        raise InputError(f"A range needs finite ends with low below high, not {low} and {high}.")
    if log and low <= 0:
        raise InputError(f"A log range needs low above 0, not {low}. Raise it, or drop log.")
    return ValueRange(low, high, log, integer)


def grids(space: Any) -> list[Mapping[str, Any]]:
    """Return a space as a list of dictionaries; as in `GridSearchCV`, it may be one already."""
    if space is None:
        return [{}]
    return [space] if isinstance(space, Mapping) else list(space)


def is_distribution(values: Any) -> bool:
    """Tell a distribution from a list of values."""
    return hasattr(values, "rvs")


def most_candidates(space: Any, budget: int | None) -> float:
    """Bound the number of candidates without listing them."""
    if callable(space):
        return budget or math.inf
    sizes = (
        math.prod(math.inf if is_distribution(values) else len(values) for values in part.values())
        for part in grids(space)
    )
    return min(sum(sizes), budget or math.inf)


def candidates(model: Model, budget: int | None, seed: int) -> list[Params]:
    """List at most `budget` distinct candidates. A larger budget gives these and more."""
    parts = grids(model.space)
    drawn = [key for part in parts for key, values in part.items() if is_distribution(values)]
    if drawn and budget is None:
        raise InputError(
            f'"{drawn[0]}" is a distribution, so there is no whole grid to try. '
            "Give a budget: the number of candidates to draw."
        )
    if drawn:
        return _distinct(_draws(parts, seed), budget)
    if model.baseline:
        return _distinct(_defaults_first(parts[0]), budget)
    lists = [
        {key: list({token(each): each for each in values}.values()) for key, values in part.items()}
        for part in parts
    ]
    size = sum(math.prod(map(len, part.values())) for part in lists)
    if budget is None or size <= budget:
        return list({token(each): each for each in ParameterGrid(lists)}.values())
    return _distinct(_draws(lists, seed), budget)


def as_listed(space: Any, found: list[Params]) -> list[int]:
    """Number the candidates as a whole grid lists them: twice, where it overlaps itself."""
    places = {token(each): at for at, each in enumerate(found)}
    if len(found) < most_candidates(space, None) <= _MOST_REPEATS * len(found):
        listed = [places.get(token(each)) for each in ParameterGrid(grids(space))]
        if None not in listed:
            return [at for at in listed if at is not None]
    return list(range(len(found)))


def _defaults_first(space: Mapping[str, Any]) -> Iterator[Params]:
    """Walk a baseline's grid, whose lists run from the default to the least needed value.

    The last parameter, whose values one fit can answer together, goes through its whole list
    before any other moves.
    """
    ranks = itertools.product(*(range(len(values)) for values in space.values()))
    for rank in sorted(ranks, key=lambda rank: sum(rank[:-1])):
        yield {key: space[key][at] for key, at in zip(space, rank, strict=True)}


def _draws(parts: list[Any], seed: int) -> Iterator[Params]:
    generator = np.random.RandomState(np.random.MT19937(seed))

    def draw(values: Any) -> Any:
        if not is_distribution(values):
            return values[generator.randint(len(values))]
        value = values.rvs(random_state=generator)
        return value.item() if isinstance(value, np.generic) else value

    while True:
        part = parts[generator.randint(len(parts))]
        yield {key: draw(part[key]) for key in sorted(part)}


def _distinct(stream: Iterable[Params], budget: int | None) -> list[Params]:
    found: dict[Any, Params] = {}
    repeats = 0
    for params in stream:
        key = token(params)
        repeats = repeats + 1 if key in found else 0
        found.setdefault(key, params)
        if len(found) == budget or repeats > _PATIENCE * len(found):
            break
    return list(found.values())


def is_number(value: Any) -> bool:
    """Tell a number from any other value, and from True and False."""
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_log(distribution: Any) -> bool:
    if isinstance(distribution, ValueRange):
        return distribution.log
    return _family(distribution) in ("loguniform", "reciprocal")


def _family(distribution: Any) -> str:
    return str(getattr(getattr(distribution, "dist", None), "name", type(distribution).__name__))


def _value_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:g}"
    return " ".join(str(getattr(value, "__name__", value)).split())


def _values_text(values: Any, sort: bool) -> str:
    if not is_distribution(values):
        if sort:
            numbers = sorted(each for each in values if is_number(each))
            values = [*(each for each in values if not is_number(each)), *numbers]
            if len(numbers) == len(values) and len(numbers) > 12:
                low, high = _value_text(values[0]), _value_text(values[-1])
                return f"{len(values)} values from {low} to {high}"
        return ", ".join(map(_value_text, values))
    family = _family(values)
    if _is_log(values) or family in ("ValueRange", "uniform", "randint"):
        low, high = map(_value_text, values.support())
        whole = " integers" if family == "randint" or getattr(values, "integer", False) else ""
        return f"{'log-' if _is_log(values) else ''}uniform{whole} from {low} to {high}"
    arguments = [_value_text(each) for each in getattr(values, "args", ())]
    arguments += [f"{key}={_value_text(each)}" for key, each in getattr(values, "kwds", {}).items()]
    return f"{family}({', '.join(arguments)})"


def space_text(model: Model) -> dict[str, str]:
    """Describe the values of each parameter in words."""
    if callable(model.space):
        return _suggestions_text(model.space)
    texts: dict[str, dict[str, None]] = {}
    for part in grids(model.space):
        for key, values in part.items():
            texts.setdefault(key, {})[_values_text(values, sort=model.baseline)] = None
    return {key: "; ".join(each) for key, each in texts.items()}


def _suggestions_text(space: TrialSpace) -> dict[str, str]:
    """Describe what a function suggests, under its own names, as far as a survey shows it."""
    found, texts = survey(space), {}
    for name in dict.fromkeys(name for each in found for name in each.draws):
        given = [each.distributions[name] for each in found if name in each.draws]
        text, step = _values_text(_suggested(given), sort=False), getattr(given[0], "step", None)
        text += f" in steps of {step:g}" if step and repr(step) != "1" else ""
        depends = len(given) < len(found) or any(each != given[0] for each in given)
        texts[name] = text + (", depending on other values" if depends else "")
    return texts


def _suggested(given: list[Any]) -> Any:
    """Return the list or range that covers Optuna's distributions for one name."""
    if hasattr(first := given[0], "choices"):
        return list(first.choices)
    low, high = min(each.low for each in given), max(each.high for each in given)
    return ValueRange(low, high, first.log, isinstance(low, int)) if low < high else [low]


def _plain_ranges(space: TrialSpace) -> dict[str, Any]:
    """Return the values of the parameters that a function sets to just what it suggests."""
    found, ranges = survey(space), {}
    for key in {key for each in found for key in each.params}:
        setting = [each for each in found if key in each.params]
        for name in setting[0].draws:
            if all(name in each.draws and each.suggests(name, key) for each in setting):
                ranges[key] = _suggested([each.distributions[name] for each in setting])
    return ranges


def _edges(values: Any, value: float) -> tuple[bool, bool]:
    """Tell whether a value is at the low end, and whether at the high end, of a range."""
    if not is_distribution(values):
        numbers = {each for each in values if is_number(each)}
        if len(numbers) < 3:
            return False, False  # Two values are a choice, and either is an edge.
        unlimited = any(each is None for each in values)
        return value == min(numbers), value == max(numbers) and not unlimited
    if not hasattr(values, "support"):
        return False, False
    scale: Any = math.log if _is_log(values) else float
    low, high = map(scale, values.support())
    if not math.isfinite(high - low):
        return False, False
    reach = 0.05 * (high - low)  # A draw never hits an end exactly.
    return scale(value) <= low + reach, scale(value) >= high - reach


def on_edge(model: Model, params: Params) -> list[str]:
    """Name the parameters whose chosen value is at an end of a range that could be widened."""
    found, space = [], _plain_ranges(model.space) if callable(model.space) else model.space
    for key, value in params.items():
        ranges = [part[key] for part in grids(space) if key in part]
        if not ranges or not is_number(value):
            continue
        if not any(map(is_distribution, ranges)):
            ranges = [list(itertools.chain(*ranges))]
        name = key.rpartition("__")[2]
        low, high = map(all, zip(*(_edges(each, value) for each in ranges), strict=True))
        ends = [end for each in ranges for end in _ends(each)]
        low = low and min(ends) not in (0, _LOWEST.get(name))
        high = high and not (name in _SHARES and max(ends) == 1)
        if low or high:
            found.append(key)
    return found


def _ends(values: Any) -> list[float]:
    if is_distribution(values):
        return list(values.support()) if hasattr(values, "support") else []
    return list(filter(is_number, values))
