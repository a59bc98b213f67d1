"""What a paper asks of its table: which models, under which names, and how it is set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from protocol.errors import refuse, suggestion
from protocol.report._content import Content, distinct, records
from protocol.report._view import View

if TYPE_CHECKING:
    from pandas import DataFrame

STYLES = ("interval", "plus-minus")
WIDTHS = ("column", "page")

Names = Mapping[str, str]


@dataclass(frozen=True)
class Presentation:
    """None of it changes a number: marks, bold type and ranks stay those of the whole study."""

    style: str = "interval"
    models: Sequence[str] | None = None
    labels: Names = field(default_factory=dict)
    caption: str | None = None
    width: str | None = None
    ranks: bool = False

    def view(self, content: Content) -> View:
        """Return the content under its labels, with the chosen models in their order."""
        scores = records(content.scores.filter(["dataset", "model"]))
        models, datasets = distinct(scores, "model"), distinct(scores, "dataset")
        refuse(self._problems(content, models, datasets))
        if self.labels:
            of_models = {old: new for old, new in self.labels.items() if old in models}
            of_datasets = {old: new for old, new in self.labels.items() if old not in models}
            content = _relabelled(content, of_models, of_datasets)
        if self.models is None:
            return View(content)
        return View(content).showing([self.labels.get(name, name) for name in self.models])

    def _problems(self, content: Content, models: list[str], datasets: list[str]) -> Iterator[str]:
        for what, value, known in (("style", self.style, STYLES), ("width", self.width, WIDTHS)):
            if value not in known and (what, value) != ("width", None):
                yield f'Unknown {what} "{value}". {suggestion(str(value), known)}'
        if not isinstance(self.caption, str | None):
            yield f"`caption` must be a text, not {self.caption!r}."
        if self.ranks and not records(content.ranks):
            yield "Mean ranks need two models, and two datasets on which all have a score."
        if self.models is not None:
            yield from _choice_problems(self.models, models)
        if not isinstance(self.labels, Mapping):
            yield 'Give `labels` by name, as in {"mine": "Ours"}.'
            return
        for old, new in self.labels.items():
            if old not in models + datasets:
                nearest = suggestion(str(old), models + datasets)
                yield f'There is no model or dataset "{old}" to label. {nearest}'
            elif not (isinstance(new, str) and new.strip()):
                yield f'The label of "{old}" must be some text, not {new!r}.'
        for names in (models, datasets):
            for label, count in Counter(str(self.labels.get(it, it)) for it in names).items():
                if count > 1:
                    yield f'{count} names would read "{label}". Give each a label of its own.'


def _choice_problems(chosen: object, models: list[str]) -> Iterator[str]:
    if isinstance(chosen, str) or not isinstance(chosen, Sequence) or not chosen:
        yield f'Give `models` as a list of names, such as ["{models[0]}"].'
        return
    for name, count in Counter(map(str, chosen)).items():
        if name not in models:
            yield f'There is no model "{name}" to show. {suggestion(name, models)}'
        elif count > 1:
            yield f'The model "{name}" is named {count} times. Name it once.'


def _relabelled(content: Content, models: Names, datasets: Names) -> Content:
    by_column = {"model": models, "versus": models, "dataset": datasets}

    def renamed(frame: DataFrame | None) -> Any:
        if frame is None:
            return None
        own = {column: names for column, names in by_column.items() if column in frame}
        return frame.assign(
            **{column: [names.get(it, it) for it in frame[column]] for column, names in own.items()}
        )

    settings = dict(content.about.get("settings", {}))
    if "reference" in settings:
        settings["reference"] = models.get(settings["reference"], settings["reference"])
    if not isinstance(settings.get("compare", ""), str):
        settings["compare"] = [[models.get(it, it) for it in pair] for pair in settings["compare"]]
    described = content.about.get("models", ())
    about = {
        "settings": settings,
        "models": [each | {"name": models.get(each["name"], each["name"])} for each in described],
    }
    values = {each.name: getattr(content, each.name) for each in fields(content)}
    return replace(
        content,
        **{name: renamed(value) for name, value in values.items() if hasattr(value, "columns")},
        about={**content.about, **about},
        trials=lambda: renamed(content.trials()),
        diagnostics=lambda: {name: renamed(it) for name, it in content.diagnostics().items()},
    )
