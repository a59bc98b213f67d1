"""Columns as a source hands them over, and their conversion to numbers, dates and categories."""
