"""A profile for the terminal, the page and other tools."""
