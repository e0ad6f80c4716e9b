"""Counts, percentiles and peaks for each period. `edges` are the periods' starts, and then the last one's end."""

import numpy as np

from sthog.arrays import Floats, Ints


def period_numbers(times: Floats, edges: Floats) -> Ints:
    return np.searchsorted(edges, times, "right") - 1


def counts(times: Floats, edges: Floats, weights: Ints | None = None) -> Ints:
    tally = np.bincount(period_numbers(times, edges) + 1, weights, len(edges) + 1)
    return tally[1:-1].astype(np.int64)


def distinct(person: Ints, began: Floats, ended: Floats, edges: Floats) -> Ints:
    """How many different people were seen in each period, from their tracks."""
    periods, inside = len(edges) - 1, (ended >= edges[0]) & (began < edges[-1])
    first, last = (period_numbers(times[inside], edges).clip(0, periods - 1) for times in (began, ended))
    reach = last - first + 1
    period = np.repeat(first - (reach.cumsum() - reach), reach) + np.arange(reach.sum())
    pairs = np.sort(np.repeat(person[inside], reach) * periods + period)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % periods, minlength=periods)


def percentiles(groups: Ints, values: Floats, weights: Ints, count: int, shares: tuple[float, ...]) -> list[Floats]:
    """Of each group, as if each value came `weights` times, interpolated between ranks. NaN for an empty one."""
    if not len(values):
        return [np.full(count, np.nan) for _ in shares]
    order = np.lexsort((values, groups))
    ordered, ranks, sizes = values[order], weights[order].cumsum(), np.bincount(groups, weights, count)
    results = []
    for share in shares:
        rank = sizes.cumsum() - sizes + share * (sizes - 1)
        below, above = (
            ordered[np.searchsorted(ranks, r(rank), "right").clip(max=len(ranks) - 1)] for r in (np.floor, np.ceil)
        )
        results.append(np.where(sizes > 0, below + (above - below) * (rank % 1), np.nan))
    return results


def peaks(times: Floats, levels: Ints, edges: Floats) -> Ints:
    """The highest value in each period, of a level that starts at 0 and takes `levels` at `times`, which ascend."""
    highest: Ints = np.r_[0, levels][np.searchsorted(times, edges[:-1], "right")]
    inside = (times >= edges[0]) & (times < edges[-1])
    np.maximum.at(highest, period_numbers(times[inside], edges), levels[inside])
    return highest


def most_at_once(began: Floats, ended: Floats, edges: Floats) -> Ints:
    times, steps = np.r_[ended, began], np.repeat([-1, 1], len(began))
    order = np.argsort(times, kind="stable")
    return peaks(times[order], steps[order].cumsum(), edges)


def lulls(began: Floats, ended: Floats, seconds: float) -> Floats:
    """The moments at which nobody had been seen for that long."""
    order = np.argsort(began)
    latest = np.maximum.accumulate(ended[order])
    moments: Floats = latest[np.r_[began[order][1:], np.inf][: len(latest)] - latest > seconds] + seconds
    return moments


def occupancy(times: Floats, steps: Ints, emptied: Floats, edges: Floats) -> Ints:
    """The most people inside in each period. The count never falls below 0, and is 0 at each of `emptied`."""
    # A fall by more than all who ever came is a fall to 0.
    times, steps = np.r_[times, emptied], np.r_[steps, np.full(len(emptied), -len(steps))]
    order = np.argsort(times, kind="stable")
    sums = steps[order].cumsum()
    return peaks(times[order], sums - np.minimum.accumulate(sums.clip(max=0)), edges)


def covered(spans: list[tuple[float, float]], edges: Floats) -> Floats:
    """The seconds of each period that lie in any of the spans, which are in order of their starts."""
    if not spans:
        return np.zeros(len(edges) - 1)
    began, ended = np.array(spans).T
    ended = np.maximum.accumulate(ended)
    began = np.maximum(began, np.r_[began[0], ended[:-1]])
    so_far = (ended - began).cumsum()
    at_edges: Floats = np.interp(edges, np.c_[began, ended].ravel(), np.c_[so_far - (ended - began), so_far].ravel())
    return np.diff(at_edges)
