"""Work that several fits have in common is done once, and no result changes."""
