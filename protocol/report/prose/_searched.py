"""The methods' sentence on the hyperparameters: the values that were tried, as on record."""

from collections.abc import Sequence
from typing import Any

from protocol.report._content import Record, grouped, records
from protocol.report._numbers import plain
from protocol.report._view import View
from protocol.report.prose._wording import listed, sentences

_MOST_LISTED = 10


def searched(view: View) -> str:
    """A budget leaves most of a space untried, so a space stands only where no trial is known."""
    trials = [row for row in records(view.content.trials()) if row.get("current", True)]
    by_model, tried, spaces = grouped(trials, "model"), [], []
    for model in view.about.get("models", ()):
        if values := _values(by_model.get(model["name"], [])):
            tried.append(_described(model["name"], values))
        elif model.get("space"):
            spaces.append(_described(model["name"], model["space"]))
    where = " on at least one dataset" if len(view.datasets) > 1 else ""
    return sentences(
        f"The searches tried these values{where}: {listed(tried)}." if tried else "",
        f"The search spaces were those of {listed(spaces)}." if spaces else "",
    )


def _described(model: str, texts: dict[str, str]) -> str:
    return f"{model} ({'; '.join(f'{key}: {text}' for key, text in texts.items())})"


def _values(trials: Sequence[Record]) -> dict[str, str]:
    found: dict[str, dict[str, Any]] = {}
    for key, value in (item for row in trials for item in (row.get("params") or {}).items()):
        found.setdefault(key, {})[repr(value)] = value
    return {key: _values_text(list(values.values())) for key, values in found.items()}


def _values_text(values: list[Any]) -> str:
    numbers = sorted(float(it) for it in values if type(it) in (int, float))
    words = [plain(it) for it in values if type(it) not in (int, float)]
    texts = [f"{it:.0f}" if it.is_integer() and abs(it) < 1e9 else f"{it:.4g}" for it in numbers]
    if len(texts) > _MOST_LISTED:
        texts = [f"{len(texts)} values from {texts[0]} to {texts[-1]}"]
    return ", ".join(dict.fromkeys([*texts, *sorted(words)]))
