"""Keep a frozen plan's estimators, so that a rerun or a replication needs no plan file.

Loading one runs code from the study's folder. Only `verify --rerun` and `replicate` do that.
"""

import pickle
from collections.abc import Iterable

from protocol._version import FORMAT_VERSION
from protocol.errors import InputError
from protocol.sealing import Folder, digest, require_known_format
from protocol.sealing._events import Digests, Json
from protocol.search import Model, Packer
from protocol.study.plan._entrants import Baseline, Entrant, Estimator
from protocol.study.record._rounds import Round


def store_models(folder: Folder, entrants: Iterable[Entrant]) -> Digests:
    """Write the user's unfitted estimators with their code, and return the files."""
    files: Digests = {}
    for entrant in entrants:
        file = _file(entrant.name, entrant.record)
        if not isinstance(entrant, Estimator) or file in folder.recorded():
            continue
        try:
            content = Packer().pack([entrant.own.estimator, entrant.own.space])
        except Exception:  # such a model can still be fitted in this process
            continue
        files |= folder.write(
            file, pickle.dumps({"format_version": FORMAT_VERSION, "model": content})
        )
    return files


def stored_models(folder: Folder, frozen: Round) -> tuple[dict[str, Entrant], list[str]]:
    """Return the round's models that can be fitted again, in order, and the names of the rest."""
    entrants: dict[str, Entrant] = {}
    others = []
    for name in (model["name"] for model in frozen.freeze.models):
        record = frozen.frozen.plan.models[name]
        if "baseline" in record:
            entrants[name] = Baseline(name)
        elif (file := _file(name, record)) in folder.recorded():
            entrants[name] = Estimator(name, _load(folder, name, file, record))
        else:
            others.append(name)
    return entrants, others


def _load(folder: Folder, name: str, file: str, record: Json) -> Model:
    path = folder.checked(file)
    stored = pickle.loads(path.read_bytes())
    require_known_format(stored.get("format_version"), path)
    try:
        estimator, space = pickle.loads(stored["model"])
    except Exception as error:
        raise InputError(
            f'The stored model "{name}" cannot be loaded ({type(error).__name__}: {error}). Use '
            "the versions of Python and the libraries that `protocol status` lists."
        ) from error
    return Model(name, estimator, space, bool(record["preprocess"]))


def _file(name: str, record: Json) -> str:
    return f"models/{digest([name, record])[:24]}.pickle"
