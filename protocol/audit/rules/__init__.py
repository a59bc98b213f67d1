"""The rules: pure functions from a run's events to findings. A new one is a file and an entry."""

from protocol.audit.rules import (
    _comparisons,
    _dependence,
    _groups,
    _notes,
    _overlap,
    _preprocessing,
    _selection,
    _shuffled,
    _target,
)
from protocol.audit.rules._finding import Finding, Rule
from protocol.audit.rules._trace import Trace

__all__ = ["RULES", "Finding", "Rule", "Trace"]

RULES = (
    _overlap.RULE,
    _preprocessing.RULE,
    _selection.RULE,
    _groups.RULE,
    _target.RULE,
    _comparisons.RULE,
    _dependence.RULE,
    *_notes.RULES,
    _shuffled.RULE,
)
