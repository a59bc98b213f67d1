"""Know a model by its class, parameters, space and code, and never by its fitted state."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from protocol.sealing import Folder, digest
from protocol.sealing._events import Create, Freeze, Json, KnownModel, Making
from protocol.study.identity._defaults import Defaults, former_defaults
from protocol.study.identity._definition import definition_of
from protocol.study.identity._reader import Reader, Source, library_defaults, title_of
from protocol.study.identity._versions import versions_of


@dataclass(frozen=True)
class Identity:
    """What a model is known by.

    A plan is frozen by `record`. `constants` is a digest of the outer values that a script's model
    reads, some of which come from its arguments or its machine. `loaded` changes with those, with
    the code that is really in memory and with its libraries' `versions`, and guards stored trials.

    `code` has a digest for each file, function and constant, and `places` the script that each of
    the last two stands in. `first_release` tells that the digests are made as that release did.
    """

    record: Json
    constants: str
    loaded: str
    versions: dict[str, str]
    code: dict[str, str]
    places: dict[str, str]
    classes: dict[str, type] = field(compare=False)
    defaults: Defaults
    first_release: bool
    source: Source = field(compare=False)


def identify(
    model: object, space: object = None, *, fitted: bool = False, first_release: bool = False
) -> Identity:
    """Describe a model. Of a `fitted` one, values that training may have made are left out."""
    reader = Reader(not fitted, first_release)
    described = reader.describe(model)
    if not (isinstance(described, dict) and "class" in described):
        described = {"class": title_of(model), "params": described}
    record = {
        "class": described["class"],
        "params": described.get("params", {}),
        "space": reader.describe(space or {}),
    }
    source = reader.source()
    record["source"] = digest(source.digested)
    constants, versions = digest(sorted(reader.constants)), versions_of(source.packages)
    stated = {top: getattr(sys.modules.get(top), "__version__", "") for top in reader.packages}
    loaded = [*reader.loaded, *(f"{top} {stated[top]}" for top in sorted(stated))]
    for top in sorted(source.packages):
        loaded += [f"{k} {v}" for k, v in versions_of([top]).items() if v != stated.get(top)]
    given = {name: library_defaults(owner) for name, owner in reader.classes.items()}
    return Identity(
        record=record,
        constants=constants,
        loaded=digest([constants, loaded]),
        versions=versions,
        code=source.parts,
        places={part: it for part, it in reader.places.items() if part in source.parts},
        classes=reader.classes,
        defaults=Defaults(given, given),
        first_release=first_release,
        source=source,
    )


def recognise(
    folder: Folder | None,
    name: str,
    model: object,
    space: object = None,
    *,
    fitted: bool = False,
    making: Making | None = None,
) -> Identity:
    """Identify a model for a study, which keeps its record for as long as it is the same model.

    The study's ledger learns of it, and of its versions, for the entries that follow.
    """
    now = identify(model, space, fitted=fitted)
    if folder is None:
        return now
    if any(not entry.by_syntax for entry in folder.ledger.find(Create)):
        then = identify(model, space, fitted=fitted, first_release=True)
        now = replace(then, code=now.code, places=now.places, source=now.source)
    earlier, source, alike = list(_known(folder, name, now)), now.record["source"], []
    if any(it.record["source"] == source and it.code not in (None, now.code) for it in earlier):
        # The parts see edits that `source` does not, such as which class a name stands for.
        now = replace(now, record=now.record | {"source": digest([source, now.code])})
    for known in earlier:
        defaults = Defaults(known.defaults, now.defaults.now)
        same_code = known.code == now.code or known.record["source"] == now.record["source"]
        if same_code and defaults.same(_written(known.record), _written(now.record)):
            alike.append(replace(now, record=known.record, defaults=defaults))
    exact = [each for each in alike if digest(each.record) == digest(now.record)]
    found = [now, *alike, *exact][-1]
    if digest(_written(found.record)) != digest(_written(now.record)):
        # A former default and the present one are the same model, but need not score alike.
        found = replace(found, loaded=digest([now.loaded, _written(now.record) | {"space": None}]))
    folder.ledger.versions |= now.versions
    parts = None if fitted else {"model": model, "space": space}
    folder.ledger.identities[name] = KnownModel(
        record=found.record,
        defaults=dict(found.defaults.before),
        code=now.code,
        places=now.places,
        definition=definition_of(now.source, parts, making or Making()),
    )
    return found


def _written(record: Json) -> Json:
    return record | {"source": None}


def _known(folder: Folder, name: str, now: Identity) -> Iterator[KnownModel]:
    for entry in folder.ledger.entries:
        if name in entry.identities:
            yield entry.identities[name]
        elif isinstance(entry, Freeze) and "source" in entry.frozen.plan.models.get(name, {}):
            record = {key: entry.frozen.plan.models[name][key] for key in now.record}
            defaults = {}
            for title, given in now.defaults.now.items():
                former = former_defaults(now.classes[title], entry.versions["scikit-learn"])
                defaults[title] = {key: former.get(key, it) for key, it in given.items()}
            yield KnownModel(record=record, defaults=defaults)


def edited_code(frozen: KnownModel | None, now: KnownModel) -> list[str]:
    """Name the files, functions and constants of a model that are not as they were frozen."""
    parts, places = now.code or {}, now.places
    if frozen is None or frozen.code is None:  # the first release digested whole packages
        whole = {places.get(part) or re.sub("/.*", "/*", part) for part in parts}
        return [" or ".join(sorted(whole))] if whole else []
    changed = [part for part in frozen.code | parts if frozen.code.get(part) != parts.get(part)]
    return [f"{part} in {places[part]}" if part in places else part for part in sorted(changed)]
