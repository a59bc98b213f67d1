"""Limits on a study's size, far above real use, so that a slip of the finger is refused at once."""

from protocol.data import Limit

SEEDS = Limit("PROTOCOL_MAX_SEEDS", 10_000, "seeds")
PERMUTATIONS = Limit("PROTOCOL_MAX_PERMUTATIONS", 100_000, "shuffles")
BUDGET = Limit("PROTOCOL_MAX_BUDGET", 100_000, "candidates")
TIMEOUT = Limit("PROTOCOL_MAX_TIMEOUT", 100_000_000, "seconds")
FITS = Limit("PROTOCOL_MAX_FITS", 10_000_000, "fits")
