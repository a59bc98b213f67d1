"""Analyse predictions or scores that were made anywhere."""

from protocol.analysis._external._analyse import analyse_external
from protocol.analysis._external.shapes._join import long_results
from protocol.analysis._external.shapes._names import names_an_id
from protocol.analysis._external.shapes._searches import search_table
from protocol.analysis._external.shapes._table import Request, ResultTable

__all__ = [
    "Request",
    "ResultTable",
    "analyse_external",
    "long_results",
    "names_an_id",
    "search_table",
]
