"""Check a study against the public data and code, and refit it from them."""
