"""Follow rows through a running program, and report what happens to them as events."""
