"""Check a study's record. Nothing here runs code from the study or needs its passphrase."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from protocol._version import __version__
from protocol.core._metrics import Metric
from protocol.errors import SealedError
from protocol.report import terminal_safe
from protocol.sealing import Folder, Sealed, digest
from protocol.sealing._events import Describe, Freeze, Json, Open, Outcome, Tuned
from protocol.study.record._metrics import has_own_code
from protocol.study.record._rounds import Round, rounds_of
from protocol.study.record._tables import compute_tables

NOT_RUN = "It would run the study's code to compute"


@dataclass
class Findings:
    """With `is_review`, a reader may take the verdict to cover the data and the code.

    `not_rerun` names the predictions that a rerun left out.
    """

    passed: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    is_review: bool = False
    not_rerun: list[str] = field(default_factory=list)

    def check(self, what: str, problems: Iterator[str]) -> bool:
        found: list[str] = []
        try:
            found += problems
        except SealedError as error:
            found.append(str(error))
        self.problems += found
        self.passed += [] if found else [what]
        return not found

    def fitted_elsewhere(self, names: Sequence[str]) -> None:
        if names:
            self.skipped.append(f"Not rerun, as they were fitted elsewhere: {', '.join(names)}.")

    def text(self) -> str:
        marked = (("ok", self.passed), ("skipped", self.skipped), ("FAILED", self.problems))
        lines = [f"{mark:<8}{terminal_safe(line)}" for mark, some in marked for line in some]
        rest = " What is marked as skipped was not checked." * bool(self.is_review and self.skipped)
        left = terminal_safe("; ".join(self.not_rerun))
        verdict = f"Verified only in part. NOT rerun: {left}." if left else "Verified."
        verdict = "NOT verified." if self.problems else verdict + rest
        return "\n".join([*dict.fromkeys(lines), "", verdict])


def verify(folder: Folder, receipt: str | None = None) -> Findings:
    """Check the files, the trials, the receipts and the statistics; `Folder` checked the chain."""
    ledger = folder.ledger
    findings = Findings(
        [f"The ledger's {len(ledger.entries)} entries form one chain: {ledger.head}"]
    )
    files = folder.recorded(private=not folder.is_record)
    kind = " (an exported record, without data)" if folder.is_record else ""
    whole = findings.check(f"All {len(files)} files are as recorded{kind}.", _files(folder, files))
    findings.check("The trials are as recorded.", _trials(folder))
    rounds = rounds_of(folder)
    for each in rounds:
        what = f"Round {each.number} is {each.state}, under the receipt {each.freeze.receipt}"
        findings.check(what, _receipt(folder, each, rounds[: each.number - 1]))
        if each.results and whole:
            what = f"Every statistic of round {each.number} follows from its stored predictions."
            if own := ", ".join(dict.fromkeys(it.name for it in own_metrics(each))):
                what = f"{what[:-1]} and the recorded values of {own}."
                where = " with --code" if folder.is_record else ""
                findings.skipped.append(f"{NOT_RUN} {own} again. --rerun{where} does that.")
            findings.check(what, statistics(folder, each))
    if receipt is not None:
        given = receipt.strip().lower()
        if matching := [each for each in rounds if each.freeze.receipt == given]:
            last = "" if matching[0] is rounds[-1] else f", but the study has {len(rounds)} rounds"
            findings.passed.append(
                f"The given receipt is that of round {matching[0].number}{last}."
            )
        else:
            findings.problems.append(
                f"The receipt {receipt} is not this study's: it froze another plan, or other data."
            )
    return findings


def _files(folder: Folder, files: dict[str, str]) -> Iterator[str]:
    for name, recorded in files.items():
        if not folder.has(name):
            yield f"{name} is missing."
        elif folder.digests(name)[name] != recorded:
            yield f"{name} was changed after it was recorded."
    opened = {str(entry.round) for entry in folder.ledger.find(Open)}
    for path in sorted(folder.path.glob("opened/*/*.parquet")):
        if path.parent.name not in opened:
            yield (
                f"{path.relative_to(folder.path).as_posix()} holds test predictions, but the "
                "ledger has no such opening: its end was cut off."
            )


def _trials(folder: Folder) -> Iterator[str]:
    ledger = folder.ledger
    ledger.check_trials()
    tunings = [each for entry in ledger.find(Freeze) for each in entry.cells.values()]
    tunings += [each for entry in ledger.find(Tuned) for each in entry.choices.values()]
    tokens = {each.error for entry in ledger.find(Outcome) for each in entry.cells.values()}
    tokens |= {each.error for each in tunings} | {trial.error for trial in ledger.trials()}
    tokens |= {note.text for each in tunings for note in each.notes}
    if (missing := tokens - {None, *ledger.texts()}) and not folder.is_record:
        yield f"{ledger.path.name} was changed: {len(missing)} stored messages are missing."


def _receipt(folder: Folder, each: Round, earlier: list[Round]) -> Iterator[str]:
    where, receipt = f"{folder.ledger.path.name}, round {each.number}", each.freeze.receipt
    if digest(each.frozen.as_json()) != receipt:
        yield f"{where}: the receipt is not the digest of the frozen plan."
    if each.open and each.open.receipt != receipt:
        yield f"{where}: the opening was under another receipt."
    if each.frozen.earlier != [before.freeze.receipt for before in earlier]:
        yield f"{where}: the receipts of the earlier rounds differ from those that it names."
    sealed = Sealed.all_in(folder)
    for name, dataset in each.frozen.plan.datasets.items():
        entry = sealed[name].entry if name in sealed else None
        if not entry or dataset.data != digest([name, entry.fingerprint, entry.design]):
            yield f'{where}: the sealed data of "{name}" is not the data that was frozen.'


def own_metrics(opened: Round) -> list[Metric]:
    """Return the round's metrics whose code is the user's, with those added after the opening."""
    each = (opened.options_of(described).metrics for described in (None, *opened.described))
    return list(dict.fromkeys(filter(has_own_code, chain(*each))))


def statistics(folder: Folder, opened: Round, at_hand: Sequence[Metric] = ()) -> Iterator[str]:
    """Yield how a round's tables differ from a recomputation, with any scorers `at_hand`."""
    assert opened.results
    entries: list[Outcome | Describe] = [opened.results, *opened.described]
    return chain(*(_statistics(folder, opened, entry, at_hand) for entry in entries))


def _statistics(
    folder: Folder, opened: Round, entry: Outcome | Describe, at_hand: Sequence[Metric]
) -> Iterator[str]:
    file, made_by = entry.tables, entry.versions["protocol"]
    described = entry if isinstance(entry, Describe) else None
    stored, again = folder.read_json(file), compute_tables(folder, opened, described, at_hand)
    since = f" They were computed by protocol {made_by}." if made_by != __version__ else ""
    if stored["family_size"] != again["family_size"]:
        yield f"{file}: the family has {again['family_size']} members, not {stored['family_size']}."
    for name, table in stored["frames"].items():
        if columns := _differing(table, again["frames"].get(name, {"columns": [], "data": []})):
            yield f"{file}: in {name}, {', '.join(columns)} differ from a recomputation.{since}"


def _differing(stored: Json, again: Json) -> list[str]:
    if len(stored["data"]) != len(again["data"]):
        return ["the rows"]
    return [
        column
        for place, column in enumerate(stored["columns"])
        if column not in ("why",)  # words, which a later release may improve
        if column not in again["columns"]
        or not all(
            _close(old[place], new[again["columns"].index(column)])
            for old, new in zip(stored["data"], again["data"], strict=True)
        )
    ]


def _close(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        # Small p-values are held to their digits, and other numbers may differ by rounding.
        return math.isclose(first, second, rel_tol=1e-6, abs_tol=0 if first * second > 0 else 1e-12)
    return bool(first == second)
