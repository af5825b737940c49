"""Builds, building and running SimGrid: the only place that knows how releases differ."""
