"""Following a pull request through reviews, failed checks and conflicts, to its merge."""
