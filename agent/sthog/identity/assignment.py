"""Shares numbers out among tracks that are in one camera at once, so that no two have the same."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

Options = Mapping[int | None, float]  # the log odds of each person that a track may be; None is someone new


class Assignment:
    """The exact odds of every way to do it, with an axis for each track. Keep the tracks and their options few."""

    def __init__(self, options: Sequence[Options]) -> None:
        self._people = [list(own) for own in options]
        self._log_odds = np.sum(np.meshgrid(*(list(own.values()) for own in options), indexing="ij"), 0, float)
        numbers = np.meshgrid(*([person or 0 for person in own] for own in options), indexing="ij", sparse=True)
        for ours, theirs in itertools.combinations(numbers, 2):
            self._log_odds += np.where((ours == theirs) & (ours > 0), -np.inf, 0)

    def chances(self, track: int) -> dict[int | None, float]:
        """The probability of each of a track's options, given what has been fixed."""
        odds = np.exp(self._log_odds - self._log_odds.max())
        own = odds.swapaxes(track, 0).reshape(len(self._people[track]), -1).sum(1)
        return dict(zip(self._people[track], (own / own.sum()).tolist(), strict=True))

    def fix(self, track: int, person: int | None) -> None:
        self._log_odds = self._log_odds.take([self._people[track].index(person)], track)
        self._people[track] = [person]
