"""The report as SARIF 2.1.0, for code scanning services and editors."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from protocol._version import __version__
from protocol.audit.rules import RULES

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def report_sarif(report: dict[str, Any]) -> dict[str, Any]:
    codes = [rule.code for rule in RULES]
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
                "locations": [_location(each)],
            }
            for each in report["untraced"]
        ],
    }
    # Either every result of a run has `suppressions`, or none has.
    results = [{**_result(each, codes), "suppressions": []} for each in report["findings"]] + [
        {**_result(each, codes), "suppressions": [{"kind": "inSource"}]}
        for each in report["ignored"]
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


def _location(located: dict[str, Any]) -> dict[str, Any]:
    file = Path(located["file"])
    artifact = {
        "artifactLocation": {"uri": file.as_uri() if file.is_absolute() else quote(file.as_posix())}
    }
    if not located["cell"]:
        return {"physicalLocation": {**artifact, "region": {"startLine": located["line"]}}}
    # A region counts the lines of the file, which in a notebook are lines of JSON.
    cell = f"cell {located['cell']}, line {located['line']}"
    return {
        "physicalLocation": artifact,
        "logicalLocations": [{"name": cell}],
        "properties": {"cell": located["cell"], "line": located["line"]},
    }


def _result(finding: dict[str, Any], codes: list[str]) -> dict[str, Any]:
    result = {
        "ruleId": finding["rule"],
        "ruleIndex": codes.index(finding["rule"]),
        "level": finding["severity"],
        "message": _message(f"{finding['message']} {finding['fix']}"),
        "locations": [_location(finding)],
    }
    if steps := [
        {
            "location": {
                **_location(step),
                "message": _message(f"{step['step']}: {step['rows']} rows"),
            }
        }
        for step in finding["path"]
    ]:
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    return result
