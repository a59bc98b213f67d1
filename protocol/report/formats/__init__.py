"""One file for each format, which only lays out a `Document`."""
