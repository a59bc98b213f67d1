"""Apply the rules to a run, and put all that the audit has to say in plain data."""

import math
from pathlib import Path
from typing import Any

from protocol._version import FORMAT_VERSION
from protocol.audit._events import Key, Score, Untraced
from protocol.audit._execution import Program
from protocol.audit._place import Place
from protocol.audit.program._source import SourceText
from protocol.audit.rules import RULES, Finding, Rule, Trace, _shuffled
from protocol.audit.rules._shuffled import Randomization
from protocol.stats import accuracy_interval

_SEVERITIES = ("error", "warning", "note")
_MOST_SCORES = 20


def build_report(
    program: Program,
    trace: Trace,
    failure: tuple[Place, str] | None,
    randomization: Randomization | None,
) -> dict[str, Any]:
    found: dict[tuple[Rule, Place], Finding] = {}
    for rule in RULES:
        for finding in rule.check(trace):
            found.setdefault((rule, finding.place), finding)
    if randomization and (biased := randomization.finding()):
        found[_shuffled.RULE, biased.place] = biased
    sources = SourceText()
    findings: list[dict[str, Any]] = []
    ignored: list[dict[str, Any]] = []
    for (rule, place), finding in sorted(found.items(), key=lambda each: _rank(each[1])):
        silenced = rule.code in sources.ignored(place)
        (ignored if silenced else findings).append(_finding(rule, finding, sources))
    gaps = _gaps(program, trace, failure, randomization)
    untraced = [*gaps, *trace.untraced()]
    status = "incomplete" if gaps else "partly-traced" if untraced else "clean"
    if any(finding["severity"] != "note" for finding in findings):
        status = "faults"
    last = {
        (score.place, score.metric): score for score in sorted(trace.results, key=trace.lateness)
    }
    return {
        "format_version": FORMAT_VERSION,
        "program": program.path,
        "status": status,
        "failed": failure is not None,
        "findings": findings,
        "ignored": ignored,
        "untraced": [{**_located(each.place), "message": each.message} for each in untraced],
        "scores": [_score(trace, score) for score in list(last.values())[-_MOST_SCORES:]],
        "randomization": randomization.summary() if randomization else None,
    }


def _gaps(
    program: Program,
    trace: Trace,
    failure: tuple[Place, str] | None,
    randomization: Randomization | None,
) -> list[Untraced]:
    """Return what leaves the audit as a whole incomplete."""
    start = program.start
    gaps = [Untraced(*failure)] if failure else []
    if not any(map(trace.is_traced, trace.results)):
        gaps.append(Untraced(start, "No score of a trained model could be traced."))
    if program.groups and not any(key.name == program.groups for key in trace.all(Key)):
        gaps.append(Untraced(start, f'No table had the groups column "{program.groups}".'))
    if randomization and randomization.problem:
        gaps.append(Untraced(start, randomization.problem))
    return gaps


def _rank(finding: Finding) -> tuple[int, str, int, int]:
    place = finding.place
    return _SEVERITIES.index(finding.severity), place.file, place.cell or 0, place.line


def _located(place: Place) -> dict[str, Any]:
    file = Path(place.file)
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    return {"file": str(shown), "line": place.line, "cell": place.cell}


def _finding(rule: Rule, finding: Finding, sources: SourceText) -> dict[str, Any]:
    return {
        "rule": rule.code,
        "severity": finding.severity,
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
    interval = None if score.correct is None else accuracy_interval(score.correct, len(score.rows))
    return {
        **_located(score.place),
        "metric": score.metric,
        "value": score.value if score.value is not None and math.isfinite(score.value) else None,
        "rows": len(score.rows),
        "held_out": trace.is_held_out(score),
        "low": interval.low if interval else None,
        "high": interval.high if interval else None,
        "majority": score.chance if score.metric == "accuracy" else None,
    }
