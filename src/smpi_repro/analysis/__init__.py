"""Figures of a replay or a trace, with no verdict and no printing."""
