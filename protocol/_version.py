"""The version of the package, and of what it stores."""

__version__ = "1.1.0"

FORMAT_VERSION = 1

# Raised when a method is corrected. A study keeps the number that it was frozen with.
METHODS = 3

# Of the ledger's entries, which an earlier release then refuses rather than misreads.
ENTRY_VERSION = 2
