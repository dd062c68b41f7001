"""The release. It is here so that the command can print it without importing from above."""

__version__ = "0.3.0"
