"""Kinds of built-in error that callers inside the package tell apart."""


class NoTrainingData(ValueError):
    """A corpus has no token, or no two that share a window."""


class NothingCovered(ValueError):
    """A model lacks a word of every row of a test set."""
