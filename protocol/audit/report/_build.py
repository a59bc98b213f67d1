"""Apply the rules to a run, and put all that the audit has to say in plain data."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from protocol._version import FORMAT_VERSION
from protocol.audit._events import Key, Score, Untraced
from protocol.audit._execution import Program
from protocol.audit._place import Place
from protocol.audit.program._source import SourceText
from protocol.audit.rules import RULES, Finding, Rule, Trace, _shuffled
from protocol.audit.rules._notes import interval_of
from protocol.audit.rules._shuffled import Randomization
from protocol.audit.static._cover import cover
from protocol.audit.static._reading import Reading

_SEVERITIES = ("error", "warning", "note")
_MOST_SCORES = 20


def build_report(
    program: Program,
    trace: Trace,
    reading: Reading,
    failures: list[tuple[Place, str]],
    randomization: Randomization | None,
) -> dict[str, Any]:
    suspicions = cover(trace, reading, [place for place, _ in failures])
    found = [(rule, finding, "traced") for rule in RULES for finding in rule.check(trace)]
    if randomization and (biased := randomization.finding()):
        found.append((_shuffled.RULE, biased, "traced"))
    found += [(each.rule, each.finding, "static") for each in suspicions]
    gaps = _gaps(program, trace, failures, randomization)
    untraced = [*gaps, *trace.untraced()]
    status = "incomplete" if gaps else "partly-traced" if untraced else "clean"
    failed = {(place.file, place.cell) for place, _ in failures}
    untraced += [
        Untraced(*each)
        for each in reading.skipped
        if failed and (each[0].file, each[0].cell) not in failed
    ]
    last = {
        (score.place, score.metric): score for score in sorted(trace.results, key=trace.lateness)
    }
    return _report(program.path, status, found, untraced) | {
        "failed": bool(failures),
        "scores": [_score(trace, score) for score in list(last.values())[-_MOST_SCORES:]],
        "randomization": randomization.summary() if randomization else None,
    }


def build_static_report(name: str, readings: Iterable[Reading]) -> dict[str, Any]:
    found, skipped = [], []
    for reading in readings:
        found += [(each.rule, each.finding, "static") for each in reading.suspicions]
        skipped += [Untraced(*each) for each in reading.skipped]
    return _report(name, "not-run", found, skipped)


def _report(
    name: str, status: str, found: list[tuple[Rule, Finding, str]], untraced: list[Untraced]
) -> dict[str, Any]:
    """Keep the first finding of each rule at each line. Any fault overrides the `status`."""
    first = {(each[0], each[1].place): each for each in reversed(found)}
    sources = SourceText()
    findings: list[dict[str, Any]] = []
    ignored: list[dict[str, Any]] = []
    for rule, finding, evidence in sorted(first.values(), key=lambda each: _rank(*each[:2])):
        silenced = rule.code in sources.ignored(finding.place)
        (ignored if silenced else findings).append(_finding(rule, finding, evidence, sources))
    return {
        "format_version": FORMAT_VERSION,
        "program": name,
        "status": "faults" if any(each["severity"] != "note" for each in findings) else status,
        "failed": False,
        "findings": findings,
        "ignored": ignored,
        "untraced": [{**_located(each.place), "message": each.message} for each in untraced],
        "scores": [],
        "randomization": None,
    }


def _gaps(
    program: Program,
    trace: Trace,
    failures: list[tuple[Place, str]],
    randomization: Randomization | None,
) -> list[Untraced]:
    """Return what leaves the audit as a whole incomplete."""
    start = program.start
    gaps = [Untraced(*failure) for failure in failures]
    if not any(map(trace.is_traced, trace.results)):
        gaps.append(Untraced(start, "No score of a trained model could be traced."))
    if program.groups and not any(key.name == program.groups for key in trace.all(Key)):
        gaps.append(Untraced(start, f'No table had the groups column "{program.groups}".'))
    if randomization and randomization.problem:
        gaps.append(Untraced(start, randomization.problem))
    return gaps


def _rank(rule: Rule, finding: Finding) -> tuple[int, str, int, int, int]:
    place = finding.place
    return (
        _SEVERITIES.index(finding.severity),
        place.file,
        place.cell or 0,
        place.line,
        RULES.index(rule),
    )


def _located(place: Place) -> dict[str, Any]:
    file = Path(place.file)
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    return {"file": str(shown), "line": place.line, "cell": place.cell}


def _finding(rule: Rule, finding: Finding, evidence: str, sources: SourceText) -> dict[str, Any]:
    return {
        "rule": rule.code,
        "severity": finding.severity,
        "evidence": evidence,
        **_located(finding.place),
        "source": sources.line(finding.place),
        "message": finding.message,
        "why": rule.why,
        "fix": finding.fix,
        "rows": finding.rows,
        "path": [
            {**_located(step.place), "step": step.what, "rows": step.count} for step in finding.path
        ],
    }


def _score(trace: Trace, score: Score) -> dict[str, Any]:
    low, high = interval_of(score) or (None, None)
    return {
        **_located(score.place),
        "metric": score.metric,
        "value": score.value if score.value is not None and math.isfinite(score.value) else None,
        "rows": len(score.rows),
        "held_out": trace.is_held_out(score),
        "low": low,
        "high": high,
        "majority": score.chance if score.metric == "accuracy" else None,
    }
