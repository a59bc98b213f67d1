"""The report for a terminal."""

import textwrap
from collections import Counter
from typing import Any

from protocol.audit._place import Place
from protocol.audit.rules._finding import at
from protocol.audit.rules._notes import ROUTINE
from protocol.report import terminal_safe

_WIDTH = 100
_ENDINGS = {
    "clean": "No fault was found in the scores that this run computed.",
    "partly-traced": "No fault was found in what was traced. The rest is not known to be clean.",
    "incomplete": "The audit is incomplete, so the program is not known to be clean.",
    "not-run": "Nothing was run, so the program is not known to be clean.",
    "faults": "Do not rely on the score until these are mended.",
}


def report_text(report: dict[str, Any]) -> str:
    findings = [each for each in report["findings"] if each["rule"] not in ROUTINE]
    blocks = [_finding(finding) for finding in findings]
    if report["scores"]:
        blocks.append(["Scores:", *(_item(each, _score(each)) for each in report["scores"])])
    if (randomization := report["randomization"]) and randomization["shuffled"]:
        blocks.append([_wrapped(_randomization(randomization), "")])
    if report["untraced"]:
        blocks.append(
            ["Not traced:", *(_item(each, each["message"]) for each in report["untraced"])]
        )
    counts = Counter(finding["severity"] for finding in findings)
    tally = [_counted(counts[name], name) for name in ("error", "warning", "note")]
    tally += [f"{len(report['ignored'])} ignored"] if report["ignored"] else []
    blocks.append([_wrapped(f"{', '.join(tally)}. {_ENDINGS[report['status']]}", "")])
    codes = {finding["rule"] for finding in report["findings"]}
    if missing := [code.replace("-", " ") for code in ROUTINE if code in codes]:
        blocks[-1].append(
            f"The final score comes with {' and '.join(missing)}; see protocol.compare."
        )
    return terminal_safe("\n\n".join("\n".join(block) for block in blocks)) + "\n"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _where(located: dict[str, Any]) -> str:
    cell = f"cell {located['cell']}:" if located["cell"] else ""
    return f"{located['file']}:{cell}{located['line']}"


def _wrapped(text: str, indent: str = "  ") -> str:
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _item(located: dict[str, Any], text: str) -> str:
    return _wrapped(f"{_where(located)}: {text}")


def _finding(finding: dict[str, Any]) -> list[str]:
    lines = [f"{_where(finding)}: {finding['severity']}: {finding['rule']}"]
    if finding["evidence"] == "static":
        lines[0] += " (read, not traced)"
    if finding["severity"] == "note":
        return [*lines, _wrapped(f"{finding['message']} {finding['fix']}")]
    lines += [f"    {finding['source']}", _wrapped(finding["message"])]
    if finding["path"]:
        lines.append(
            _wrapped("Path: " + " -> ".join(_step(step, finding) for step in finding["path"]))
        )
    return [*lines, _wrapped(f"Why: {finding['why']}"), _wrapped(f"Fix: {finding['fix']}")]


def _step(step: dict[str, Any], finding: dict[str, Any]) -> str:
    where = at(*(Place(each["file"], each["line"], each["cell"]) for each in (step, finding)))
    return f"{step['step']} ({step['rows']} rows, {where})"


def _score(score: dict[str, Any]) -> str:
    text = score["metric"] if score["value"] is None else f"{score['metric']} {score['value']:.3f}"
    if score["low"] is not None:
        text += f" [{score['low']:.3f}, {score['high']:.3f}]"
    text += f" on {score['rows']} rows{'' if score['held_out'] else ', not held out'}"
    return (
        text if score["majority"] is None else f"{text}; majority baseline {score['majority']:.3f}"
    )


def _randomization(summary: dict[str, Any]) -> str:
    values = summary["shuffled"]
    text = (
        f"Shuffled labels: the final {summary['metric']} of {summary['score']:.3f} becomes "
        f"{summary['mean']:.3f} on average ({min(values):.3f} to {max(values):.3f} in "
        f"{_counted(len(values), 'rerun')})."
    )
    if summary["chance"] is None:
        return f"{text} The chance level of this score is not known."
    test = "" if summary["p"] is None else f"; one-sided p = {summary['p']:.2g}"
    return f"{text} Chance gives {summary['chance']:.3f}{test}."
