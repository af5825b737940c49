"""Errors, files, processes and units."""
