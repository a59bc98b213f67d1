"""Handlers for the calls of libraries."""
