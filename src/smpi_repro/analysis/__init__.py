"""Summaries of a trace that judge nothing."""
