"""Handlers for the language itself: operators, subscripts, assignments and loops."""
