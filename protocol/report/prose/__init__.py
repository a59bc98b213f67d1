"""The sentences of a report: its finding, methods, notes and captions."""
