"""Read a program without running it, and follow its rows from statement to statement."""
