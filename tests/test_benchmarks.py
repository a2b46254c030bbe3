"""The benchmarks are too slow to run here, but they must keep up with the library, and judge their targets rightly."""

import importlib
import pkgutil

import pytest

import benchmarks
from benchmarks import page
from benchmarks.__main__ import TOPICS
from benchmarks.timing import Ratio


def test_every_module_imports_and_every_topic_is_run():
    names = [entry.name for entry in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
    topics = [name.partition(".")[2] for name in names if hasattr(importlib.import_module(name), "measure")]
    assert sorted(topics) == sorted(TOPICS)


@pytest.mark.parametrize(
    ("ratio", "cells"),
    [
        (Ratio("a", "b", 1, 8, times_faster=8), "| 8 times as fast | 8 |"),
        (Ratio("a", "b", 1, 7.99, times_faster=8), "| 7.99 times as fast | 8, **missed** |"),
        (Ratio("a", "b", 2, 3, times_faster=0), "| 1.5 times as fast |  |"),
        (Ratio("a", "b", 5, 2, at_most=2.5), "| 2.5 times as long | at most 2.5 |"),
        (Ratio("a", "b", 6, 2, at_most=2.5), "| 3 times as long | at most 2.5, **missed** |"),
    ],
)
def test_a_missed_target_is_marked(ratio, cells):
    assert page.ratios([ratio]).endswith(cells)
