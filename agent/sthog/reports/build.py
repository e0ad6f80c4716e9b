"""Makes a report from a store: its events as they now stand, and the totals of those that have expired."""

import math
import time
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from sthog.arrays import Floats, Ints
from sthog.durations import DAY_S
from sthog.errors import UserError
from sthog.localtime import Unit, parse_instant, period_of
from sthog.reports import arithmetic
from sthog.reports.model import Crossings, LineFigures, Period, Report, Route, Stays, ZoneFigures
from sthog.reports.uptime import Truths, Uptime, is_expected
from sthog.store.counting import read_counting
from sthog.store.database import Database
from sthog.store.figures import Figures, StoredShape
from sthog.store.passages import INWARD, OUTWARD
from sthog.store.totals import BIN_RATIO, VISITORS

USUAL_DAYS: dict[Unit, int] = {"hour": 2, "day": 31}  # at most, when no start is given
MOST_PERIODS = 10_000
EARLIEST, LATEST = 0, 1e10  # Unix times
MOST_ROUTES = 20
SHARES = (0.5, 0.9)


@dataclass(frozen=True)
class Question:
    """`since` is included and `until` is not. Without them, it is the latest that the store holds."""

    timezone: ZoneInfo
    since: float | None = None
    until: float | None = None
    by: Unit = "hour"
    without: tuple[str, ...] = ()

    @classmethod
    def parse(cls, zone: ZoneInfo, since: str | None, until: str | None, by: Unit, without: Iterable[str]) -> Self:
        start, end = (parse_instant(text, zone) if text else None for text in (since, until))
        return cls(zone, start, end, by, tuple(sorted({unicodedata.normalize("NFC", tag.strip()) for tag in without})))


def build_report(database: Database, question: Question) -> Report:
    with database.snapshot():
        return Reckoning(database, question).report()


def _check_tags(wanted: set[str], given: frozenset[str], figures: Figures) -> None:
    """A misspelt one would leave nobody out. Those of an earlier zones file take a long search, and come second."""
    if wanted - given and (unknown := wanted - (known := given | figures.tags())):
        offer = f": choose from {', '.join(sorted(known))}" if known else ""
        raise UserError(f"no zone gives the tag {min(unknown)[:60]!r}, and nobody has carried it{offer}")


def _edges(question: Question, extent: tuple[float, float]) -> Floats:
    by, zone, since, until = question.by, question.timezone, question.since, question.until
    if not all(EARLIEST <= time <= LATEST for time in (since, until) if time is not None):
        raise UserError("a report's times must lie between the years 1970 and 2286")
    if until is None:
        until = period_of(max(extent[1], since or 0), by, zone)[1]
    if since is None:
        since = period_of(max(min(extent[0], until - 1), until - USUAL_DAYS[by] * DAY_S), by, zone)[0]
    if since >= until:
        raise UserError("a report must begin before it ends")
    if (until - since) / (DAY_S if by == "day" else DAY_S / 24) > MOST_PERIODS:
        raise UserError(f"a report has at most {MOST_PERIODS:,} {by}s: give a shorter time")
    edges = [since]
    while edges[-1] < until:
        edges.append(min(period_of(edges[-1], by, zone)[1], until))
    return np.array(edges, float)


def _known(values: Ints, known: Truths) -> list[int | None]:
    return [value if sure else None for value, sure in zip(values.tolist(), known.tolist(), strict=True)]


def _with_total(values: Ints, known: Truths, total: int) -> list[int | None]:
    return [*_known(values, known), total if known.any() else None]


def _seconds(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.round(1).tolist()]


def _rows_by_shape(shapes: Ints) -> dict[int, Ints]:
    order = np.argsort(shapes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1)
    return {int(shapes[rows[0]]): rows for rows in groups if len(rows)}


class Reckoning:
    """The work for one report. Each series has a figure for each period, and last the one for the whole time."""

    def __init__(self, database: Database, question: Question) -> None:
        self._question, self._figures = question, (figures := Figures(database, question.without))
        self._site, self._counting = database.run("SELECT name FROM site")[0][0], read_counting(database)
        _check_tags(set(question.without), self._counting.tags, figures)
        now, spans = time.time(), figures.spans()
        first, last = figures.extent() or (now, now)
        # A site that has gone dark has no latest record to end on, and those hours must be shown as down.
        last = max(last, now) if question.since is not None and is_expected(spans) else last
        self._edges = edges = _edges(question, (first, last))
        self._since, self._until = since, until = edges[[0, -1]].tolist()
        self._uptime, self._shapes = Uptime(spans, edges, now), figures.shapes()
        self._sightings, self._passages = figures.sightings(until), figures.passages(until)
        self._totals = totals = figures.totals(question.by, since, until)
        self._middles = (totals.began + totals.ended) / 2
        self._passage_rows, self._total_rows = _rows_by_shape(self._passages.shape), _rows_by_shape(totals.shape)
        self._has_events = arithmetic.counts(self._middles, edges) == 0  # so that occupancy can be worked out

    def report(self) -> Report:
        question, (*periods, total) = self._question, self._periods()
        listed = list(filter(self._is_listed, self._shapes))
        lines = [self._line(shape) for shape in listed if shape.kind == "line"]
        zones = [self._zone(shape) for shape in listed if shape.kind == "zone"]
        heading = self._site, str(question.timezone), question.by, list(question.without), sorted(self._counting.tags)
        return Report(*heading, total, periods, lines, zones, self._routes(), list(self._notes(total)))

    def _rows(self, shape: int) -> tuple[Ints, Ints]:
        """Of the passages, and of the totals."""
        nothing = np.empty(0, np.int64)
        return self._passage_rows.get(shape, nothing), self._total_rows.get(shape, nothing)

    def _is_listed(self, shape: StoredShape) -> bool:
        live, kept = self._rows(shape.number)
        counted = len(kept) or (self._passages.at[live] >= self._since).any()
        return bool(counted or shape.number in self._counting.shapes) or self._uptime.was_judged(
            shape.camera, shape.number
        )

    def _periods(self) -> list[Period]:
        times = [datetime.fromtimestamp(edge, self._question.timezone) for edge in self._edges.tolist()]
        starts, ends = [*times[:-1], times[0]], [*times[1:], times[-1]]
        down = [[name for name, was in self._uptime.down.items() if was[n]] for n in range(len(times) - 1)]
        down.append(sorted(set().union(*down)))
        return list(map(Period, starts, ends, self._visitors(), self._occupancy(), down))

    def _visitors(self) -> list[int | None]:
        seen, kept, whole = self._sightings, self._rows(VISITORS)[1], self._edges[[0, -1]]
        counted = seen.wanted & (seen.person > 0)
        tracks = seen.person[counted], seen.began[counted], seen.ended[counted]
        each = arithmetic.distinct(*tracks, self._edges)
        each += arithmetic.counts(self._middles[kept], self._edges, self._totals.count[kept])
        # Someone can be in several hours' totals, so the whole is made of the days' or cannot be told.
        days = (
            self._totals
            if self._question.by == "day"
            else self._figures.totals("day", self._since, self._until, VISITORS)
        )
        rows = days.shape == VISITORS
        total = arithmetic.distinct(*tracks, whole) + arithmetic.counts(
            (days.began + days.ended)[rows] / 2, whole, days.count[rows]
        )
        known = (each > 0) | self._uptime.site_is_whole()
        cut = self._question.by == "hour" and ((days.began < self._since) | (days.ended > self._until)).any()
        return [*_known(each, known), *_known(total, np.array([known.any() and not cut]))]

    def _occupancy(self) -> list[int | None]:
        passages, seen = self._passages, self._sightings
        entrances = [shape for shape in self._shapes if shape.entrance and self._is_listed(shape)]
        rows = np.isin(passages.shape, [shape.number for shape in entrances])
        at, steps = passages.at[rows], passages.value[rows].astype(np.int64)
        emptied = arithmetic.lulls(np.r_[seen.began, at], np.r_[seen.ended, at], self._counting.empty_s)
        most = arithmetic.occupancy(at, steps, emptied, self._edges)
        whole = np.all([self._uptime.shape_is_whole(shape.camera, shape.number) for shape in entrances], axis=0)
        return self._peaks(most, ((most > 0) | whole) & bool(entrances))

    def _peaks(self, most: Ints, known: Truths) -> list[int | None]:
        known = known & self._has_events
        return _with_total(most, known, int(most[known].max(initial=0)))

    def _line(self, shape: StoredShape) -> LineFigures:
        (live, kept), passages, totals = self._rows(shape.number), self._passages, self._totals
        times, ways = np.r_[passages.at[live], self._middles[kept]], np.r_[passages.value[live], totals.bin[kept]]
        weights = np.r_[np.ones(len(live), np.int64), totals.count[kept]]
        ins, outs = (arithmetic.counts(times, self._edges, weights * (ways == way)) for way in (INWARD, OUTWARD))
        known = (ins + outs > 0) | self._uptime.shape_is_whole(shape.camera, shape.number)
        *periods, total = map(Crossings, *(_with_total(each, known, int(each.sum())) for each in (ins, outs)))
        return LineFigures(shape.camera, shape.name, total, periods)

    def _zone(self, shape: StoredShape) -> ZoneFigures:
        (live, kept), passages, totals = self._rows(shape.number), self._passages, self._totals
        ended, lasted, count = passages.at[live], passages.value[live], len(self._edges) - 1
        times = np.r_[ended, self._middles[kept]]
        inside = (times >= self._since) & (times < self._until)
        seconds = np.r_[lasted, BIN_RATIO ** totals.bin[kept].astype(float)][inside]
        weights = np.r_[np.ones(len(live), np.int64), totals.count[kept]][inside]
        groups = np.r_[arithmetic.period_numbers(times[inside], self._edges), np.full(len(seconds), count)]
        shares = arithmetic.percentiles(groups, np.tile(seconds, 2), np.tile(weights, 2), count + 1, SHARES)
        stays, most = (
            arithmetic.counts(times[inside], self._edges, weights),
            arithmetic.most_at_once(ended - lasted, ended, self._edges),
        )
        known = (stays + most > 0) | self._uptime.shape_is_whole(shape.camera, shape.number)
        median, p90 = map(_seconds, shares)
        *periods, total = map(Stays, _with_total(stays, known, int(stays.sum())), median, p90, self._peaks(most, known))
        return ZoneFigures(shape.camera, shape.name, total, periods)

    def _routes(self) -> list[Route]:
        walks, seconds = self._figures.walks(self._since, self._until)
        numbers = {name: number for number, name in enumerate(sorted(set(walks)))}
        groups, ends = (
            np.fromiter(map(numbers.__getitem__, walks), np.int64, len(walks)),
            [name.split("/") for name in numbers],
        )
        sizes = np.bincount(groups)
        commonest = np.argsort(-sizes, kind="stable")[:MOST_ROUTES].tolist()
        return [
            Route(ends[n][0], ends[n][1], int(sizes[n]), round(float(np.median(seconds[groups == n])), 1))
            for n in commonest
        ]

    def _notes(self, total: Period) -> Iterator[str]:
        hours = self._counting.retention_s / 3600
        span = f" of {hours:.3g} h" if math.isfinite(hours) else ""
        yield f"Someone who returns after the retention time{span} has a new number, and counts again."
        if total.down:
            yield "Where a camera was down, figures may be too low, and those with no record at all are left empty."
        totals, edges = self._totals, self._edges
        if len(totals.count):
            yield "Some events have expired and only their totals remain. Routes and occupancy leave those out."
        if (np.searchsorted(edges, totals.began, "right") != np.searchsorted(edges, totals.ended, "left")).any():
            yield (
                f"Those totals are kept in whole {self._question.by}s of the matcher's time zone, which do not line up"
                " with this report's periods. Each is counted in the period that holds its middle."
            )
