"""The HTML report and its pictures. The same evidence gives the same bytes."""
