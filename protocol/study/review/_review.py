"""Check a record, or a study's folder, against the data and the code that a reviewer has."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

from protocol.errors import InputError
from protocol.sealing import Folder, Sealed, Vault
from protocol.study.identity._versions import version_changes
from protocol.study.record._rounds import rounds_of
from protocol.study.record._verify import Findings
from protocol.study.review._code import Code, Match
from protocol.study.review._data import find_data
from protocol.study.review._files import DataFiles
from protocol.study.review._loading import importable
from protocol.study.review._picking import as_array
from protocol.study.review._rebuilt import Rebuilt
from protocol.study.review._refit import Stored, opened_rounds, refit
from protocol.study.review._split import seal_again
from protocol.study.review._subjects import Subject, all_subjects, code_names


def review(
    folder: Folder,
    vault: Vault,
    findings: Findings,
    data: Sequence[str],
    code: Path | None,
    rerun: bool,
    n_jobs: int | None,
) -> None:
    """Add to `findings`. Only a `rerun` runs code, and nothing is written outside a scratch folder.

    A study's own folder stands in with its sealed rows and stored models for what is not given.
    """
    files, given = DataFiles(data), Code(code) if code else None
    if rerun:
        opened_rounds(folder)
    findings.is_review, known = bool(data or code or folder.is_record), len(findings.skipped)
    with TemporaryDirectory(prefix="protocol-review-", ignore_cleanup_errors=True) as scratch:
        found, sealed = {}, Sealed.all_in(folder)
        if data or folder.is_record or not rerun:
            found = find_data(folder, vault, files, given, findings)
            sealed, vault = seal_again(found, Path(scratch, "study"), findings)
        elif code:
            findings.skipped.append("No --data is given, so the sealed rows are refitted.")
        if rerun and not sealed and not findings.problems:
            raise InputError(
                "\n".join(["--rerun has no data to fit on.", *findings.skipped[known:]])
            )
        matches = _check_code(folder, given, findings) if findings.is_review else {}
        if not (rerun and sealed):
            return
        supply = Rebuilt(folder, given, matches) if given or folder.is_record else Stored(folder)
        again, arrays = (
            deepcopy(findings),
            {it: as_array(found[it]) for it in found if not it.origin},
        )
        with importable(matches.values(), Path(scratch, "history")):
            # The first release's record does not tell whether its models were shown frames.
            if refit(folder, sealed, vault, supply, n_jobs, findings) and arrays:
                sealed, vault = seal_again(arrays, Path(scratch, "arrays"), Findings())
                refit(folder, sealed, vault, supply, n_jobs, again)
                vars(findings).update(vars(min(findings, again, key=lambda it: len(it.problems))))


def _check_code(folder: Folder, code: Code | None, findings: Findings) -> dict[Subject, Match]:
    """Return the models and metrics whose code is at hand. Only the last round's must be."""
    subjects, rounds = all_subjects(folder), rounds_of(folder)
    if not rounds:
        findings.skipped += ["The code is not checked: no model is frozen yet."] * bool(code)
        return {}
    matches = {
        it: code.match(it) if code else Match() for it in subjects if code or not it.has_code
    }
    for subject, match in matches.items():
        numbers, name = subjects[subject], str(subject)
        is_last = rounds[-1].number in numbers
        if not is_last or any(str(it) == name for it in subjects if it != subject):
            name += f" in round {', '.join(map(str, numbers))}"
        _report(subject, name, match, is_last, findings)
    if lacking := dict.fromkeys(str(it) for it in subjects if it not in matches):
        findings.skipped.append(
            f"The code of {', '.join(lacking)} is not checked: give --code DIR."
        )
    if changes := version_changes((rounds[-1].results or rounds[-1].freeze).versions):
        findings.skipped.append(
            f"Installed code is known by its version, and the study had {changes}."
        )
    else:
        findings.passed.append("Python and the libraries have the study's versions.")
    return {it: match for it, match in matches.items() if not (match.differences and it.has_code)}


def _report(subject: Subject, name: str, match: Match, is_last: bool, findings: Findings) -> None:
    differences = "; ".join(match.differences)
    if differences and is_last:
        findings.problems.append(f"The code of {name} is not the frozen code: {differences}.")
    elif differences:
        findings.skipped.append(f"The code of {name} is not the given code: {differences}.")
    elif match.places:
        findings.passed.append(f"The code of {name} is that in {', '.join(match.places)}.")
    elif not subject.has_code:
        packages = {each.partition(".")[0] for each in code_names(subject.record)}
        libraries = ", ".join(sorted(packages - {"protocol", "function"}))
        findings.passed.append(
            f"The code of {name} is installed, in {libraries}; the record has its parameters."
        )
    for why in () if differences else match.unchecked:
        findings.skipped.append(
            f"The code of {name} is not {'all ' * bool(match.places)}checked: {why}."
        )
