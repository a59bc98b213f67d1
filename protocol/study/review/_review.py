"""Check a record, or a study's folder, against the data and the code that a reviewer has."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from protocol.errors import InputError
from protocol.sealing import Folder, Sealed, Vault
from protocol.study.identity._versions import version_changes
from protocol.study.record._rounds import rounds_of
from protocol.study.record._verify import Findings
from protocol.study.review._code import Code, Match, Subject, all_subjects, code_names
from protocol.study.review._data import find_data
from protocol.study.review._files import DataFiles
from protocol.study.review._loading import importable
from protocol.study.review._rebuilt import Rebuilt
from protocol.study.review._refit import Stored, opened_rounds, refit
from protocol.study.review._split import seal_again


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
    with tempfile.TemporaryDirectory(
        prefix="protocol-review-", ignore_cleanup_errors=True
    ) as place:
        if data or folder.is_record or not rerun:
            found = find_data(folder, vault, files, code, findings)
            sealed, vault = seal_again(found, Path(place, "study"), findings)
        else:
            sealed = Sealed.all_in(folder)
            findings.skipped += ["No --data is given, so the sealed rows are refitted."] * bool(
                code
            )
        lacking = findings.skipped[known:]
        matches = _check_code(folder, given, findings) if findings.is_review else {}
        if rerun and not sealed and not findings.problems:
            raise InputError("\n".join(["--rerun has no data to fit on.", *lacking]))
        if rerun and sealed:
            supply = (
                Rebuilt(folder, given, matches) if given or folder.is_record else Stored(folder)
            )
            with importable(matches.values(), Path(place, "history")):
                refit(folder, sealed, vault, supply, n_jobs, findings)


def _check_code(folder: Folder, code: Code | None, findings: Findings) -> dict[Subject, Match]:
    """Return the models and metrics whose code is at hand. Only the last round's must be."""
    subjects, rounds = all_subjects(folder), rounds_of(folder)
    if not rounds:
        findings.skipped += ["The code is not checked: no model is frozen yet."] * bool(code)
        return {}
    matches = {it: code.match(it) for it in subjects if code and it.has_code}
    for subject, match in matches.items():
        numbers, name = subjects[subject], str(subject)
        others = [it for it in matches if str(it) == name and it != subject]
        is_last = rounds[-1].number in numbers
        name += f" in round {', '.join(map(str, numbers))}" * bool(others or not is_last)
        differences = "; ".join(match.differences)
        if match.differences and is_last:
            findings.problems.append(f"The code of {name} is not the frozen code: {differences}.")
        elif match.differences:
            findings.skipped.append(f"The code of {name} is not the given code: {differences}.")
        elif match.unchecked:
            findings.skipped.append(
                f"The code of {name} is not checked: {'; '.join(match.unchecked)}."
            )
        else:
            findings.passed.append(f"The code of {name} is that in {', '.join(match.places)}.")
    if lacking := dict.fromkeys(str(it) for it in subjects if it.has_code and not code):
        findings.skipped.append(
            f"The code of {', '.join(lacking)} is not checked: give --code DIR."
        )
    for subject in (it for it in subjects if not it.has_code):
        packages = sorted({name.partition(".")[0] for name in code_names(subject.record)})
        libraries = ", ".join(it for it in packages if it not in ("protocol", "function"))
        findings.passed.append(f"The {subject} has only installed code, from {libraries}.")
        matches[subject] = Match()
    last = rounds[-1].results or rounds[-1].freeze
    if changes := version_changes(last.versions):
        findings.skipped.append(
            f"Installed code is known by its version, and these differ: {changes}."
        )
    else:
        findings.passed.append("Python and the libraries have the study's versions.")
    return {subject: match for subject, match in matches.items() if not match.differences}
