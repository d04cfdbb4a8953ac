"""The dynamo exporter clamps a slice of a table itself, and then uses it at the unclamped size."""

import pytest
from graph import END, Graph, random


def first_rows(g, table, length):
    return g.Slice(table, [0], g.Min(length, [6]), [0])


def last_rows(g, table, length):
    return g.Slice(table, g.Max(g.Sub([6], length), [0]), [END], [0])


@pytest.mark.parametrize("rows", [first_rows, last_rows])
def test_clamp_is_assumed_to_change_nothing(fuse, rng, rows):
    g = Graph()
    x = g.input("x", ["seq", 4])
    g.output(g.Add(x, rows(g, g.constant(random(rng, [6, 4])), g.size(x, 0))))
    fuse.check(g, [g.feed(rng, seq=length) for length in (1, 4, 6)])
    assert "seq" in fuse.run_error(fuse.compile(g), g.feed(rng, seq=7))


def test_clamp_stays_where_sizes_agree_with_it(fuse, rng):
    g = Graph()
    x = g.input("x", ["seq", 4])
    table = g.constant(random(rng, [6, 4]))
    g.output(g.Add(*(first_rows(g, part, g.size(x, 0)) for part in (x, table))))
    fuse.check(g, [g.feed(rng, seq=length) for length in (4, 9)])


def test_both_ends_are_clamped(fuse, rng):
    g = Graph()
    x, cache = g.input("x", ["seq", 4]), g.input("cache", ["past", 4])
    start = g.Min(g.size(cache, 0), [6])
    end = g.Min(g.Add(g.size(cache, 0), g.size(x, 0)), [6])
    rows = g.Slice(g.constant(random(rng, [6, 4])), start, g.Max(start, end), [0])
    g.output(g.Add(x, rows))
    fuse.check(g, [g.feed(rng, past=past, seq=seq) for past, seq in [(1, 1), (2, 4), (5, 1)]])
    assert "past" in fuse.run_error(fuse.compile(g), g.feed(rng, past=4, seq=3))
