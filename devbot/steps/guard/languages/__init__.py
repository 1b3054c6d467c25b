"""Reading the tests out of a file, one language to a module."""
