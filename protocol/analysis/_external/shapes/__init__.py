"""Bring tables of results, as people save and publish them, to one long form."""
