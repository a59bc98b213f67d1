"""From predictions to plain tables. This is the one place that picks a test."""

from protocol.analysis._analyse import analyse
from protocol.analysis._diagnostics import diagnostics
from protocol.analysis._external import (
    Request,
    ResultTable,
    analyse_external,
    long_results,
    names_an_id,
    search_table,
)
from protocol.analysis._family import fewest_for_verdict
from protocol.analysis._forecast import Outlook, forecast
from protocol.analysis._inputs import Cell, Pair, plan_pairs
from protocol.analysis._randomization import null_rows, reruns_are_clear
from protocol.analysis._replication import replication
from protocol.analysis._tables import Tables

__all__ = [
    "Cell",
    "Outlook",
    "Pair",
    "Request",
    "ResultTable",
    "Tables",
    "analyse",
    "analyse_external",
    "diagnostics",
    "fewest_for_verdict",
    "forecast",
    "long_results",
    "names_an_id",
    "plan_pairs",
    "replication",
    "null_rows",
    "reruns_are_clear",
    "search_table",
]
