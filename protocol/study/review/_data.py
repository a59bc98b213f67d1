"""Find which of the given files is which of a study's datasets, and say what differs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import permutations

from protocol.data import catalog, source_name
from protocol.data.readers._sources import is_bundled
from protocol.sealing import Folder, Sealed, Vault
from protocol.sealing._events import Json, Replicate
from protocol.study.record._origins import ROLES, origins_of, public_keys
from protocol.study.record._verify import Findings
from protocol.study.review._code import Code
from protocol.study.review._differences import Differences
from protocol.study.review._files import DataFiles
from protocol.study.review._picking import Read
from protocol.study.review._readings import readings
from protocol.study.review._sought import Sought

_MOST_PAIRS = 6
_NO_KEYS = (
    " This record does not say how the file was read. If its plan sets keys such as `categorical` "
    "or `missing`, give the plan's folder as --code."
)


def find_data(
    folder: Folder, vault: Vault, given: DataFiles, code: Code | None, findings: Findings
) -> dict[Sought, Read]:
    """Return the datasets that the files hold whole, and add to `findings` how the others stand."""
    origins, plans = origins_of(folder, vault), list(_planned(code)) if code else []
    datasets = [
        Sought(sealed, vault, origins.get(name), [keys for it, keys in plans if it == name])
        for name, sealed in Sealed.all_in(folder).items()
    ]
    nearest = {each: _nearest(each, given) for each in datasets}
    whole = {each: it[0].read for each, it in nearest.items() if it and not it[0].aspects}
    used = {file for read in whole.values() for file in read.files}
    left = [each for each in datasets if each not in whole]
    for sought in left:
        free = [it for it in nearest[sought] if it.read.files[0] not in used or _shares(it)]
        is_last = len(left) == 1 and [it for it in free if it.read.files[0] in given.named]
        meant = [it for it in free if it.evidence] or is_last
        if meant and meant[0].read.files[0] in given.all:
            _report(meant[0], findings)
            used.update(meant[0].read.files)
        elif own := [it for it in _bundled(sought) if it not in given.all]:
            findings.skipped.append(
                f'The data of "{sought.name}" is not checked: the record does not say how it was '
                f"made from the bundled {own[0]}. Give its plan's folder as --code."
            )
        else:
            source = sought.keys.get("source", "FILE")
            findings.skipped.append(
                f'The data of "{sought.name}" is not checked: give it as --data {source}.'
            )
    for file in (file for file in given.named if file not in used):
        given.require_readable(file)
        tried = (it for each in datasets for it in _tried([[file]], each, given))
        near = max(tried, key=lambda it: (not it.aspects, it.closeness), default=None)
        if file in dict(given.splits()):
            findings.problems.append(f"{file} holds the splits of none of the study's datasets.")
        elif near is None or not near.evidence:
            findings.problems.append(f"{file} holds none of the study's datasets.")
        elif near.aspects:  # or it is a second copy
            _report(near, findings)
    for name, files in given.folders.items():
        if used.isdisjoint(files):
            findings.problems.append(f"No file in {name} is one of the study's datasets.")
    return whole


def _nearest(sought: Sought, given: DataFiles) -> list[Differences]:
    """Return the closest reading of each file, the best first. The search ends at an exact one."""
    best: dict[str, Differences] = {}
    for found in _tried(_combinations(sought, given), sought, given):
        if not found.aspects:
            return [found]
        known = best.setdefault(found.read.files[0], found)
        best[found.read.files[0]] = max(known, found, key=lambda it: it.closeness)
    return sorted(best.values(), key=lambda it: it.closeness, reverse=True)


def _tried(
    combinations: Iterable[Sequence[str]], sought: Sought, given: DataFiles
) -> Iterator[Differences]:
    for files in combinations:
        yield from (Differences(read, sought) for read in readings(files, sought, given))


def _combinations(sought: Sought, given: DataFiles) -> Iterator[Sequence[str]]:
    """Yield each file, the likeliest first, and the pairs that may be training and test rows."""
    entry, keys = sought.entry, sought.keys
    files = sorted(given.all, key=lambda file: source_name(file) != sought.name)
    if not entry.own_test and files and source_name(files[0]) == sought.name:
        yield files[:1]
        files = files[1:]
    files += [each for each in _bundled(sought) if each not in given.all]
    rows = {file: count for file in files if (count := given.rows(file, keys))}
    if entry.own_test:
        sizes = (entry.dev_rows, entry.rows - entry.dev_rows)
        pairs = sorted(
            permutations(rows, 2),
            key=lambda pair: sum(abs(rows[it] - n) for it, n in zip(pair, sizes, strict=True)),
        )
        exact = [pair for pair in pairs if tuple(rows[it] for it in pair) == sizes]
        yield from exact + pairs[len(exact) : _MOST_PAIRS]
    yield from ([file] for file in sorted(rows, key=lambda file: abs(rows[file] - entry.rows)))


def _bundled(sought: Sought) -> list[str]:
    """Return the bundled datasets that it may be, which nobody needs to give."""
    cited = sought.entry.citation or ""
    names = [it["name"] for it in catalog() if cited.startswith(f"{it['donors']}. {it['title']}.")]
    return sorted(names, key=lambda name: name not in (sought.name, sought.keys.get("source")))


def _shares(found: Differences) -> bool:
    """Tell whether a file that is one dataset is meant to be this one too."""
    is_named = source_name(found.read.files[0]) == found.sought.name
    return "features" not in found.aspects or (is_named and "labels" not in found.aspects)


def _report(found: Differences, findings: Findings) -> None:
    sought, read = found.sought, found.read
    lacking = {it for it in ROLES if getattr(read.source.rows, it, read.source.order) is None}
    if sought.may_be_scripted and not read.spare and set(found.aspects) <= lacking:
        findings.passed.append(
            f'"{sought.name}" has the features and labels of {files_text(read)}.'
        )
        findings.skipped.append(
            f'The {" and ".join(found.aspects)} of "{sought.name}" and its split are not checked, '
            "and it cannot be rerun: no column of the file gives them."
        )
        return
    hint = _NO_KEYS * (not sought.origin and not sought.planned and "features" in found.aspects)
    if sought.sealed.folder.ledger.find(Replicate):
        hint = " A replication takes two files: the original's `export --dev`, and the new rows."
    words = "; ".join(found.words())
    findings.problems.append(
        f'{files_text(read)} is not the data of "{sought.name}": {words}.{hint}'
    )


def files_text(read: Read) -> str:
    names = " with ".join(f"the bundled {it}" if is_bundled(it) else it for it in read.files)
    return names + (f" ({'; '.join(read.edits)})" if read.edits else "")


def _planned(code: Code) -> Iterator[tuple[str, Json]]:
    """Yield the name and the keys of each dataset in the plans among some code."""
    for plan in code.plans.values():
        with suppress(TypeError, KeyError):  # it is no plan
            for keys in plan["datasets"]:
                name = source_name(keys["source"])
                yield keys.get("name") or name, public_keys(keys | {"source": None})
