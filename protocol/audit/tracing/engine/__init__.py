"""Lineages, and how they combine. Nothing here knows a handler."""
