"""Replay actions, and how their messages and requests match."""
