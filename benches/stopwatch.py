"""Timing and printing for the scripts that race the library's parts against gensim."""

import time

import numpy as np


def timed(work):
    """The result, and the seconds that it took."""
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def in_turns(tasks, repeats):
    """Each task's median seconds. They take turns, so that a busy moment slows them all."""
    return np.median([[timed(task)[1] for task in tasks] for _ in range(repeats)], axis=0)


def show(name, ours, theirs):
    print(f"{name:30}{ours:10.4f} s   gensim{theirs:10.4f} s{theirs / ours:8.1f}x", flush=True)


def race(name, ours, theirs, repeats=1):
    show(name, *in_turns([ours, theirs], repeats))
