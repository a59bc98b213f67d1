"""One file for each format. Every reader returns a `Table`."""
