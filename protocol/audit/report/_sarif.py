"""The report as SARIF 2.1.0, for code scanning services and editors."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from protocol._version import __version__
from protocol.audit.rules import RULES
from protocol.audit.rules._notes import ROUTINE

_JSON_TOKEN = re.compile(rb'"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?|([\[\]{}])')
_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def report_sarif(report: dict[str, Any]) -> dict[str, Any]:
    codes = [rule.code for rule in RULES]
    lines = _NotebookLines()
    driver = {
        "name": "protocol",
        "version": __version__,
        "rules": [
            {
                "id": rule.code,
                "shortDescription": {"text": rule.fault},
                "fullDescription": {"text": f"{rule.fault} {rule.why}"},
                "help": {"text": rule.why},
            }
            for rule in RULES
        ],
    }
    invocation = {
        "executionSuccessful": report["status"] != "incomplete" and not report["failed"],
        "toolExecutionNotifications": [
            {
                "level": "warning",
                "message": _message(each["message"]),
                "locations": [_location(each, lines)],
            }
            for each in report["untraced"]
        ],
    }
    # Code scanning ignores `suppressions`, so a silenced finding is left out.
    findings = [each for each in report["findings"] if each["rule"] not in ROUTINE]
    results = [
        {**_result(finding, codes, lines), "partialFingerprints": {"primaryLocationLineHash": mark}}
        for finding, mark in zip(findings, _fingerprints(findings), strict=True)
    ]
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": results,
        "columnKind": "unicodeCodePoints",
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    """Braces would be read as placeholders, and brackets as links."""
    for plain, escaped in (("{", "{{"), ("}", "}}"), ("[", r"\["), ("]", r"\]")):
        text = text.replace(plain, escaped)
    return {"text": text}


def _fingerprints(findings: list[dict[str, Any]]) -> Iterator[str]:
    """Name each finding by what stays when lines or cells are added around it."""
    seen: Counter[str] = Counter()
    for finding in findings:
        parts = finding["rule"], Path(finding["file"]).as_posix(), *finding["source"].split()
        digest = hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
        seen[digest] += 1
        yield f"{digest}:{seen[digest]}"


class _NotebookLines(dict[str, dict[tuple[int, int], int]]):
    """For each notebook, the line of its JSON that holds each line of each cell."""

    def __missing__(self, file: str) -> dict[tuple[int, int], int]:
        lines = self[file] = {}
        keys: list[str] = []
        cell = line = 0
        with suppress(OSError):
            for number, text in enumerate(Path(file).read_bytes().splitlines(), start=1):
                for string, colon, bracket in _JSON_TOKEN.findall(text):
                    if bracket:
                        keys = [*keys, ""] if bracket in b"[{" else keys[:-1]
                        if bracket == b"{" and keys == ["cells", "", ""]:
                            cell, line = cell + 1, 1
                    elif colon:
                        keys[-1:] = [string.decode("ascii", "replace")]
                    elif keys[:3] == ["cells", "", "source"]:
                        last = line + re.findall(rb"\\.", string).count(rb"\n")
                        lines |= {(cell, each): number for each in range(line, last + 1)}
                        line = last
        return lines


def _location(located: dict[str, Any], lines: _NotebookLines) -> dict[str, Any]:
    file, cell, line = Path(located["file"]), located["cell"], located["line"]
    uri = file.as_uri() if file.is_absolute() else quote(file.as_posix())
    start = lines[located["file"]].get((cell, line), 1) if cell else line
    location: dict[str, Any] = {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": start}}
    }
    if cell:
        location["logicalLocations"] = [{"name": f"cell {cell}, line {line}"}]
        location["properties"] = {"cell": cell, "line": line}
    return location


def _result(finding: dict[str, Any], codes: list[str], lines: _NotebookLines) -> dict[str, Any]:
    result = {
        "ruleId": finding["rule"],
        "ruleIndex": codes.index(finding["rule"]),
        "level": finding["severity"],
        "message": _message(f"{finding['message']} {finding['fix']}"),
        "locations": [_location(finding, lines)],
        "properties": {"evidence": finding["evidence"]},
    }
    if steps := [
        {
            "location": {
                **_location(step, lines),
                "message": _message(f"{step['step']}: {step['rows']} rows"),
            }
        }
        for step in finding["path"]
    ]:
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result
