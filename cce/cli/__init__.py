"""The command line: options to keywords, and errors to lines."""
