"""`Study`: many datasets, fair baselines, and one look at the test sets."""

import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from protocol.data import Dataset
from protocol.errors import InputError, refuse
from protocol.report._progress import say
from protocol.report._validation import validation_report
from protocol.sealing import Folder, Vault
from protocol.search import BASELINES, Model, Standby, cloned
from protocol.study._results import Results
from protocol.study.identity._definition import added_by
from protocol.study.plan._datasets import plan_datasets
from protocol.study.plan._entrants import Baseline, Estimator, baseline_problems, own_model_problems
from protocol.study.plan._settings import Settings
from protocol.study.record._rounds import reopen
from protocol.study.steps._deploy import deployable
from protocol.study.steps._order import Steps

DatasetLike = str | os.PathLike[str] | Dataset | Mapping[str, object]


class Study:
    """Seal datasets, tune models on validation data, and open the test sets once.

    Making a `Study` seals its datasets in `path`. The state lives there, so the same script
    resumes an interrupted study, and replays a finished one without a new look.

    Parameters
    ----------
    path : path
        The study's folder.
    datasets : list
        Bundled names, paths, "openml:ID", `Dataset` objects, or dictionaries of a plan's dataset
        keys, such as `{"source": "clinic.csv", "target": "diagnosis"}`.
    passphrase : str, optional
        Encrypts the test rows, so that the folder alone does not open them. The default is
        the environment variable `PROTOCOL_PASSPHRASE`.
    **settings
        The `[study]` keys of a plan, such as `seed`, `budget`, `metric` and `design`.

    Examples
    --------
    >>> import protocol
    >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
    >>> study.add_baselines("knn", "majority")
    >>> study.run().comparisons[["model", "versus", "verdict"]]
      model    versus verdict
    0   knn  majority  better
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        datasets: DatasetLike | Iterable[DatasetLike],
        *,
        passphrase: str | None = None,
        **settings: object,
    ) -> None:
        single = isinstance(datasets, str | Mapping | pd.DataFrame) or not isinstance(
            datasets, Iterable
        )
        folder = Folder(path)
        checked, problems = Settings.read(settings)
        planned, more = plan_datasets([datasets] if single else datasets, checked, folder)  # type: ignore[arg-type]
        refuse(problems + more)
        self._steps = Steps(folder, Vault(folder, passphrase), checked, planned, standby=Standby())
        self._steps.seal()

    def __repr__(self) -> str:
        steps = self._steps
        names = [dataset.name for dataset in steps.datasets]
        return f"Study({steps.folder.name!r}, datasets={names}, models={list(steps.entrants)})"

    def add(
        self,
        name: str,
        estimator: Any,
        space: Any = None,
        *,
        preprocess: bool = True,
        eval_set: float | None = None,
    ) -> None:
        """Add a model, or replace the one of that name.

        Parameters
        ----------
        name : str
            What the tables call it.
        estimator : scikit-learn classifier
            It is copied, and the study sets every seed of the copy.
        space : dict or function, optional
            The estimator's own parameters, each with a list of values or a SciPy distribution.
            A function takes an Optuna trial and returns parameters; `tpe` searches it.
        preprocess : bool
            Whether to impute, scale and encode inside each fold; False gives the raw columns,
            with native categories for a booster that has them.
        eval_set : float, optional
            The share of each training part to hold out for early stopping, by groups or order
            where the data has them. It is preprocessed like new rows.

        Examples
        --------
        >>> from sklearn.svm import SVC
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add("mine", SVC(), {"C": [1, 10]})
        >>> study
        Study('runs/iris', datasets=['iris'], models=['mine'])
        """
        steps = self._steps
        model = Model(name, estimator, space, preprocess, eval_set=eval_set)
        refuse(own_model_problems(model, steps.settings, steps.entrants))
        copy = replace(model, estimator=cloned(estimator), space=_copied(space))
        steps.entrants[name] = Estimator(name, copy, added_by(inspect.currentframe()))

    def add_baselines(self, *names: str) -> None:
        """Add baselines by name, or all nine.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> study
        Study('runs/iris', datasets=['iris'], models=['knn', 'majority'])
        """
        wanted = [
            each for name in names for each in (name if isinstance(name, list | tuple) else [name])
        ]
        wanted = wanted if names else list(BASELINES)
        refuse(baseline_problems(wanted, self._steps.entrants))
        self._steps.entrants |= {name: Baseline(name) for name in wanted}

    def tune(self, n_jobs: int | None = None) -> pd.DataFrame:
        """Search on the validation folds, and return `dataset model estimate params status`.

        It prints those scores as one table, with what the last edit changed.
        Call it as often as you like: finished trials are reused, and every trial is counted.
        `n_jobs=-1` uses all cores; later steps keep the last number given.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> study.tune()[["model", "status"]]
              model status
        0       knn     ok
        1  majority     ok
        """
        found = self._using(n_jobs).tune()
        say(validation_report(found).rstrip())
        scores = found.scores.rename(columns={"validation": "estimate"})
        return scores[["dataset", "model", "estimate", "params", "status"]].copy()

    @property
    def trials(self) -> pd.DataFrame:
        """Every search trial so far, before the opening too, with the columns of `Results.trials`.

        Its scores are from validation folds. `version` counts the edits of a model's estimator,
        and `current` is false for one that was replaced. A new space is no new version.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> scores = study.tune()
        >>> study.trials.groupby("model").size().to_dict()
        {'knn': 2, 'majority': 1}
        """
        return self._steps.trials()

    def freeze(self, n_jobs: int | None = None) -> str:
        """Fix the models, their parameters and the comparisons, and return the receipt.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> receipt = study.freeze()  # publish it before the look
        >>> len(receipt)
        64
        """
        return self._using(n_jobs).freeze()

    def unseal(self, n_jobs: int | None = None, *, passphrase: str | None = None) -> Results:
        """Freeze the plan, then open the test sets once and score all models together.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> study.unseal().status
        'confirmatory'
        """
        steps = self._using(n_jobs)
        if passphrase is not None:
            vault = Vault(steps.folder, passphrase)
            vault.unlock()
            steps.vault = vault
        return steps.unseal()

    def run(self, n_jobs: int | None = None) -> Results:
        """Tune, then unseal.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> study.run().family_size
        1
        """
        return self._using(n_jobs).unseal(retry=True)

    def reopen(self, reason: str) -> None:
        """Start another round. The study is exploratory from then on, and its family grows.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> results = study.run()
        >>> study.reopen("A reviewer asked for a stump")
        >>> study.add_baselines("stump")
        >>> study.run().comparisons.status.tolist()
        ['confirmatory', 'exploratory']
        """
        self._steps.reached = reopen(self._steps.folder, reason)

    def model(self, name: str, dataset: str | None = None, *, rows: str = "dev") -> Any:
        """Return the first seed's fitted pipeline, with its threshold; it loads without `protocol`.

        It is fitted on the development rows, and so gives the stored predictions. After opening,
        `rows="all"` fits it on every row.

        Examples
        --------
        >>> import protocol
        >>> study = protocol.Study("runs/iris", ["iris"], budget=2, permutations=0)
        >>> study.add_baselines("knn", "majority")
        >>> results = study.run()
        >>> model = study.model("knn", rows="all")
        >>> model.predict(protocol.read_dataset("iris").X[:1]).tolist()
        ['setosa']
        """
        if rows not in ("dev", "all"):
            raise InputError(f'rows must be "dev" or "all", not {rows!r}.')
        return deployable(self._steps, name, dataset, everything=rows == "all")

    def _using(self, n_jobs: int | None) -> Steps:
        if n_jobs is not None:
            self._steps.n_jobs = n_jobs
        return self._steps


def _copied(space: Any) -> Any:
    if isinstance(space, Mapping):
        return {key: list(each) if isinstance(each, list) else each for key, each in space.items()}
    return space if callable(space) else space and [_copied(part) for part in space]
