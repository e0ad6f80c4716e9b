"""Where the map puts each camera: in a grid, so that no two names can overlap, and near those it is linked to."""

import collections
import functools
import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import networkx
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from sthog.arrays import Ints
from sthog.store.database import Row

MOST_CAMERAS = 100
MOST_COLUMNS = 6
SPARE_CELLS = 1.3  # for each camera
MAIN_SHARE = 0.3  # of the busiest way at each of its two cameras, for a way to be a main route
MOST_MAIN_ROUTES = 4  # of one camera
Way = frozenset[str]  # between two cameras, in either direction


@dataclass
class Cell:
    camera: str
    column: int
    row: int
    arrivals: int  # the walks that end there


def main_ways(counts: Sequence[Row]) -> set[Way]:
    """Each camera's busiest way, and those that matter at both their ends. The rest would make a tangle."""
    walks: collections.Counter[Way] = collections.Counter()
    for origin, camera, count in counts:
        if origin != camera:
            walks[frozenset((origin, camera))] += count
    busiest: dict[str, int] = {}
    routes: collections.Counter[str] = collections.Counter()
    main = set()
    for way, count in walks.most_common():
        is_first = not way <= busiest.keys()
        matters = [count >= MAIN_SHARE * busiest.setdefault(end, count) for end in way]
        if is_first or (all(matters) and all(routes[end] < MOST_MAIN_ROUTES for end in way)):
            main.add(way)
            routes.update(way)
    return main


def _arrivals(counts: Sequence[Row]) -> collections.Counter[str]:
    arrivals: collections.Counter[str] = collections.Counter()
    for _, camera, count in counts:
        arrivals[camera] += count
    return arrivals


def cells(cameras: Collection[str], every: Sequence[Row], chosen: Sequence[Row]) -> list[Cell]:
    """Of the busiest cameras, in reading order. They are placed by `every` walk, and count the `chosen` ones."""
    busyness, arrivals = _arrivals(every), _arrivals(chosen)
    shown = frozenset(sorted(cameras, key=lambda name: (-busyness[name], name))[:MOST_CAMERAS])
    places = _places(shown, frozenset(way for way in main_ways(every) if way <= shown))
    found = (Cell(name, column, row, arrivals[name]) for name, (column, row) in places.items())
    return sorted(found, key=lambda cell: (cell.row, cell.column))


@functools.lru_cache(16)
def _places(cameras: frozenset[str], ways: frozenset[Way]) -> dict[str, tuple[int, int]]:
    names = sorted(cameras)
    if len(names) < 2:
        return dict.fromkeys(names, (0, 0))
    graph = networkx.empty_graph(names)
    graph.add_edges_from(sorted(map(sorted, ways)))
    steps = networkx.floyd_warshall_numpy(graph, names)
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max() + 1  # parts with no way between them stay in sight
    distances = {name: dict(zip(names, row, strict=True)) for name, row in zip(names, steps, strict=True)}
    free = networkx.kamada_kawai_layout(graph, distances)
    points = np.array([free[name] for name in names])
    columns = min(len(names), MOST_COLUMNS)
    rows = math.ceil(SPARE_CELLS * len(names) / columns)
    points = points @ np.linalg.svd(points)[2].T[:, :: 1 if columns >= rows else -1]  # along the grid's longer side
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9) * (columns - 1, rows - 1)
    grid = np.array(list(itertools.product(range(columns), range(rows))))
    nearest = linear_sum_assignment(((points[:, None] - grid) ** 2).sum(-1))[1]
    taken = grid[_drawn_together(nearest, grid, steps == 1)]
    packed = (np.unique(side, return_inverse=True)[1].tolist() for side in taken.T)
    return dict(zip(names, zip(*packed, strict=True), strict=True))


def _drawn_together(taken: Ints, grid: Ints, linked: NDArray[np.bool_]) -> Ints:
    """Snapping to the grid parts some neighbours. Swaps of two cells that shorten the ways mend that."""
    lengths = ((grid[:, None] - grid) ** 2).sum(-1)
    flows = np.pad(linked, (0, len(grid) - len(taken))).astype(int)  # the spare cells hold cameras with no ways
    order: Ints = np.r_[taken, np.setdiff1d(np.arange(len(grid)), taken)]
    while True:
        apart = lengths[np.ix_(order, order)]
        there = flows @ apart  # each camera's ways, if it stood in each other's cell
        change = there + there.T - there.diagonal() - there.diagonal()[:, None] + 2 * flows * apart
        if change.min() >= 0:
            return order[: len(taken)]
        swap = np.array(np.unravel_index(change.argmin(), change.shape))
        order[swap] = order[swap[::-1]]
