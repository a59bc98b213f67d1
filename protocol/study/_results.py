"""`Results`: the tables of an opened study, or of `compare`."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from protocol.core._files import write_file
from protocol.core._metrics import Metric
from protocol.core._notes import Note
from protocol.errors import InputError
from protocol.report import Content, Presentation, figure, format_for, notebook_html, render, screen
from protocol.sealing import Folder
from protocol.study.record._content import content_of, notes_table, predictions_of
from protocol.study.record._rounds import Round, round_number, rounds_of, state_of
from protocol.study.record._trials import TRIAL_COLUMNS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from protocol.analysis import Tables

TEMPORARY = "protocol-study-"  # begins the name of a folder that ends with Python


class Results:
    """Scores, comparisons and notes as tidy data frames.

    Get it from `unseal`, `Study.run`, `compare` or `Results.load`. It prints well in a terminal
    and in a notebook, and `save` writes it for a paper.

    Attributes
    ----------
    scores : DataFrame
        Each model on each dataset and metric, with its interval and its spread over seeds.
    comparisons : DataFrame
        Each planned pair: `model` minus `versus`, its interval, p-values and verdict.
    randomization : DataFrame
        Each score against chance, and the reference model's reruns on shuffled labels.
    summary : DataFrame
        Each pair over all datasets.
    notes : DataFrame
        What a reader should know, each with a stable `code`.
    status : str
        "confirmatory", "exploratory", or "external" for `compare`.
    family_size : int
        The number of comparisons that the p-values are adjusted for.
    earlier_openings : int
        How often this data was opened before, under other receipts and outside this study.

    Examples
    --------
    >>> import protocol
    >>> results = protocol.compare({"y_true": [0, 1] * 20, "a": [0, 1] * 20, "b": [0] * 40})
    >>> results.scores[["model", "estimate", "low", "high"]].round(2)
      model  estimate   low  high
    0     a       1.0  0.91  1.00
    1     b       0.5  0.35  0.65
    """

    _folder: str | None = None  # where `protocol report` finds them

    def __init__(self, content: Content, predictions: Callable[[], pd.DataFrame]) -> None:
        self._content, self._read_predictions = content, predictions
        # Copies, so that what a caller does to a table never reaches a report.
        self.scores: pd.DataFrame = _untimed(content).scores.copy()
        self.comparisons: pd.DataFrame = pd.DataFrame(content.comparisons).copy()
        self.randomization: pd.DataFrame = pd.DataFrame(content.randomization).copy()
        self.summary: pd.DataFrame = pd.DataFrame(content.summary).copy()
        self.notes: pd.DataFrame = pd.DataFrame(content.notes).copy()
        self.status: str = content.status
        self.family_size: int = content.family_size
        self.earlier_openings: int = content.earlier_openings

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every prediction, by dataset, model, seed and the row's position in its source.

        Examples
        --------
        >>> import protocol
        >>> results = protocol.compare({"y_true": [0, 1] * 20, "a": [0, 1] * 20, "b": [0] * 40})
        >>> results.predictions.groupby("model").y_pred.sum().to_dict()
        {'a': 20, 'b': 0}
        """
        return self._read_predictions()

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every search trial: parameters, fold scores, seconds and error.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> study.run().trials.query("model == 'knn'").trial.tolist()
        [1, 2]
        """
        return pd.DataFrame(self._content.trials(), columns=TRIAL_COLUMNS)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read the latest results of the study in a folder. No code of the study is run.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> results = study.run()
        >>> protocol.Results.load("runs/iris").status
        'confirmatory'
        """
        return cls._from_folder(Folder.existing(path))

    @classmethod
    def _from_folder(cls, folder: Folder) -> Self:
        if not (opened := [each for each in rounds_of(folder) if each.results]):
            state = f"is {state_of(folder)} and not opened yet"
            state = "was interrupted while it was opened" if "opening" in state else state
            raise InputError(
                f"The study in {folder.name} {state}, so it has no results. Finish it with "
                "`protocol unseal PLAN`, or by running its script."
            )
        return cls._from_round(folder, opened[-1], reached=round_number(folder))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        table: str | None = None,
        style: str = "interval",
        models: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
        caption: str | None = None,
        width: str | None = None,
        ranks: bool = False,
    ) -> None:
        """Write a report in the format that the suffix names: .tex .md .html .csv .json .txt.

        Parameters
        ----------
        path : path
            The file. It is replaced only once the new one is complete.
        table : str, optional
            One of "scores", "comparisons", "summary", "seeds", "randomization", "ablation",
            "datasets", "parameters", "replication", "methods" and "all".
        style : "interval" or "plus-minus"
            Whether a cell reads `86.9 [84.0, 89.3]` or `86.9 ± 2.9`.
        models : list of str, optional
            The models to show, in this order. The table says that it leaves some out, and its
            p-values stay adjusted for the whole family.
        labels : dict, optional
            What to call models or datasets, such as `{"mine": "Ours"}`.
        caption : str, optional
            Opens the caption. What the cells and marks mean follows it in short.
        width : "column" or "page", optional
            In LaTeX, fit one column of a two-column paper, or span its page.
        ranks : bool
            Add a row of mean ranks to the scores.

        Examples
        --------
        >>> import protocol
        >>> results = protocol.compare({"y_true": [0, 1] * 20, "a": [0, 1] * 20, "b": [0] * 40})
        >>> results.save("table.tex", labels={"a": "Ours"}, width="column")
        """
        asked = Presentation(style, models, labels or {}, caption, width, ranks)
        write_file(Path(path), self._render(format_for(path), table=table, asked=asked))

    def plot(self, name: str = "differences") -> "Figure":
        """Return a figure of the report as a Matplotlib figure.

        Parameters
        ----------
        name : str
            One of "differences", "seeds", "shuffled-labels", "validation", "trials", "fit-times",
            "ranks", "confusion", "roc", "calibration" and "timeline". A large study goes on in
            "differences-2" and so on.

        Examples
        --------
        >>> import protocol
        >>> results = protocol.compare({"y_true": [0, 1] * 20, "a": [0, 1] * 20, "b": [0] * 40})
        >>> results.plot("differences").savefig("differences.pdf")
        """
        return figure(self._content, name)

    def __repr__(self) -> str:
        return "\n".join(screen(self._content, self._rest)).rstrip("\n")

    def _repr_html_(self) -> str:
        return notebook_html(self._content, self._rest)

    @property
    def _rest(self) -> str:
        saved = 'results.save("report.html")'
        way = f"protocol report {shlex.quote(self._folder)}" if self._folder else saved
        return f"All tables and notes: {way}"

    def __getstate__(self) -> dict[str, object]:
        """Take along the tables that are read on demand, as the folder may be temporary."""
        content = replace(
            self._content,
            trials=self.trials.copy,
            diagnostics=partial(dict, self._content.diagnostics()),
        )
        return vars(self) | {"_content": content, "_read_predictions": self.predictions.copy}

    def _render(self, format: str, *, table: str | None = None, **options: Any) -> str:
        data = format in ("json", "csv") and table != "parameters"
        return render(
            _untimed(self._content) if data else self._content, format, table=table, **options
        )

    @property
    def _incomplete(self) -> bool:
        return bool((self._content.scores["status"] == "failed").any())

    @classmethod
    def _from_round(
        cls, folder: Folder, opened: Round, notes: Iterable[Note] = (), reached: int = 1
    ) -> Self:
        """Return a round's results; as exploratory ones to a caller who has `reached` a later."""
        content = content_of(folder, opened, notes, reached)
        results = cls(content, partial(predictions_of, folder, opened))
        results._folder = None if folder.path.name.startswith(TEMPORARY) else folder.name
        return results

    @classmethod
    def _from_tables(
        cls,
        tables: "Tables",
        predictions: pd.DataFrame,
        settings: dict[str, Any],
        metrics: list[Metric],
    ) -> Self:
        from protocol.study.record._tables import FRAMES, about_metrics

        frames = {name: getattr(tables, name) for name in FRAMES}
        scores = frames.pop("scores")
        content = Content(
            "external",
            tables.family_size,
            0,
            scores.assign(trials=float("nan"), params=[{} for _ in range(len(scores))]),
            notes=notes_table(tables.notes),
            about={"settings": settings, **about_metrics(metrics)},
            diagnostics=partial(_diagnostics, predictions, settings.get("positive")),
            **frames,
        )
        return cls(content, predictions.copy)


def _untimed(content: Content) -> Content:
    """Leave out the clock, so that one plan on one dataset always gives the same tables."""
    about = {key: value for key, value in content.about.items() if key != "timeline"}
    scores = content.scores.drop(columns="seconds", errors="ignore")
    return replace(content, scores=scores, about=about)


def _diagnostics(predictions: pd.DataFrame, positive: Any) -> dict[str, pd.DataFrame]:
    from protocol.analysis import Cell, diagnostics

    if predictions.empty:
        return {}
    cells = predictions.groupby(["dataset", "model"], sort=False)
    return diagnostics(
        [
            Cell(data, model, rows.dropna(axis=1, how="all"), positive)
            for (data, model), rows in cells
        ]
    )
