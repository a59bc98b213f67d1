"""Build an estimator, a space or a scorer from its description on record."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

import numpy as np
from scipy import stats

from protocol.sealing._events import Json
from protocol.study.identity._blueprint import KIND
from protocol.study.review._code import Code, Match
from protocol.study.review._loading import Loader, Unbuildable

_MAKERS: dict[str, Callable[..., object]] = {
    **{each.__name__: each for each in (dict, tuple, set, slice, range)},
    "array": np.array,
    "attribute": getattr,
    "dtype": np.dtype,
    "module": import_module,
    "partial": lambda function, args, keywords: partial(function, *args, **keywords),
}


def build(
    described: Json, code: Code | None, match: Match, *, exact: bool
) -> tuple[object, object]:
    """Return the model and the space of a blueprint, or else of a record, which is not `exact`."""
    loader = Loader(code, match, _named(described))
    if exact:
        builder = _Builder(loader)
        return builder.build(described["model"]), builder.build(described["space"])
    guesser = _Guesser(loader)
    model = guesser.build({key: described[key] for key in ("class", "params")})
    usual: Json = getattr(model, "get_params", dict)()
    space = described["space"]
    grids = [
        {key: guesser.values(values, usual.get(key)) for key, values in grid.items()}
        for grid in (space if isinstance(space, list) else [space])
    ]
    return model, grids if isinstance(space, list) else grids[0] or None


class _Builder:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def build(self, described: object, usual: object = None) -> object:
        """Make a value. `usual` is the default of the parameter that it is for."""
        if isinstance(described, list):
            return [self.build(each) for each in described]
        if not isinstance(described, dict):
            return described
        if KIND in described:
            return _MAKERS[described[KIND]](*map(self.build, described["of"]))
        if described.keys() == {"float"}:
            return float(described["float"])
        if described.keys() == {"distribution", "arguments"}:
            return self._distribution(described["distribution"], *described["arguments"])
        if described.keys() == {"values"}:
            raise Unbuildable("it holds an array or a table, of which the record has only a digest")
        if described.keys() == {"withheld"}:
            raise Unbuildable(f"the record does not hold {described['withheld']}, which it reads")
        if isinstance(described.get("code"), str):
            return self._code(described["code"], described)
        if isinstance(described.get("class"), str):
            return self._instance(self._code(described["class"], described), described["params"])
        return self._mapping(described)

    def _mapping(self, described: Json) -> dict[object, object]:
        return {key: self.build(each) for key, each in described.items()}

    def _distribution(self, name: str, args: object, keywords: object) -> object:
        given, named = self.build(args), self.build(keywords)
        assert isinstance(given, list | tuple) and isinstance(named, dict)
        return getattr(stats, name)(*given, **named)

    def _code(self, name: str, described: Json) -> object:
        closure = {key: self.build(each) for key, each in described.get("closure", {}).items()}
        return self._loader.load(name, described.get("syntax"), closure)

    def _instance(self, owner: object, params: object) -> object:
        assert isinstance(owner, type)
        if hasattr(owner, "get_params") and isinstance(params, dict):
            usual = {key: it.default for key, it in inspect.signature(owner).parameters.items()}
            return owner(**{key: self.build(each, usual.get(key)) for key, each in params.items()})
        # Any other object is described by its attributes, as pickle would store it.
        instance: object = object.__new__(owner)
        if isinstance(params, dict) and isinstance(attributes := self.build(params), dict):
            vars(instance).update(attributes)
        return instance


class _Guesser(_Builder):
    """Reads a record of the first release, where tuples are lists and every key is a text."""

    def values(self, described: object, usual: object) -> object:
        if isinstance(described, list):
            return [self.build(each, usual) for each in described]
        return self.build(described)

    def build(self, described: object, usual: object = None) -> object:
        match described:
            case [{"code": _} as function, [list(args), dict(keywords)]]:
                return super().build({KIND: "partial", "of": [function, args, keywords]})
            case list() if isinstance(usual, tuple) or _is_step(described):
                return tuple(map(self.build, described))
            case str() if re.fullmatch(r"slice\((None|-?\d+)(, (None|-?\d+)){2}\)", described):
                ends = described.removeprefix("slice(").rstrip(")").split(", ")
                return slice(*(None if each == "None" else int(each) for each in ends))
        return super().build(described)

    def _mapping(self, described: Json) -> dict[object, object]:
        built = super()._mapping(described).items()
        return {int(str(k)) if re.fullmatch(r"-?\d+", str(k)) else k: each for k, each in built}


def _is_step(described: object) -> bool:
    """Tell a step of a pipeline, or a member of an ensemble, from any other list."""
    match described:
        case [str(), {"class": _} | "passthrough" | "drop", *rest]:
            return len(rest) < 2
    return False


def _named(described: object) -> Iterator[str]:
    """Yield the code that a description names, each lambda with the digest of its syntax."""
    if isinstance(described, dict):
        if isinstance(name := described.get("code") or described.get("class"), str):
            yield f"{name} {described.get('syntax', '')}".strip()
        described = list(described.values())
    for each in described if isinstance(described, list) else ():
        yield from _named(each)
