"""Loops over the judge: suites, reducing, hunting and bisecting."""
