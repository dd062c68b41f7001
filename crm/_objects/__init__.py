"""Logs, policies and results: the things that the rest of the package passes around."""
