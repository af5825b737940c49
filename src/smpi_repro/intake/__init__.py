"""New cases, from a command line or from a program."""
