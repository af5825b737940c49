"""Find, download, fix and compile SimGrid."""
