"""The HTML pages of `report` and `explain`. The same evidence gives the same bytes."""
