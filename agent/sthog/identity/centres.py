"""What everyone has in common at one camera, which says nothing of who they are."""

from collections import Counter

import numpy as np

from sthog.arrays import Floats
from sthog.identity.observation import Kind, Observation
from sthog.learn.calibration import prior_key

TOO_FEW_PEOPLE = 2  # their mean is themselves, and says nothing of the camera
PRIOR_PEOPLE = 3  # past those, the prior counts as this many people
ENOUGH_PEOPLE = 20  # and for nothing from here on
WITHOUT_PRIOR = 4  # people needed before a cue that has no prior can be centred at all


def _own_share(people: int) -> float:
    more = max(people - TOO_FEW_PEOPLE, 0)
    return min(more / (more + PRIOR_PEOPLE) * (1 + PRIOR_PEOPLE / (ENOUGH_PEOPLE - TOO_FEW_PEOPLE)), 1)


class Centres:
    """Each camera's mean over the people counted there, kept apart for colour and grey."""

    def __init__(self, priors: dict[str, Floats], *, by_camera: bool = True) -> None:
        self._priors, self._by_camera = priors, by_camera
        self._sums: dict[tuple[str | None, bool, Kind], tuple[int, Floats]] = {}
        self._people: Counter[tuple[str, bool]] = Counter()
        self._cache: dict[tuple[str, bool, Kind], Floats] = {}

    def count(self, seen: Observation, sign: int = 1) -> None:
        """Count one sighting of a person, or with `sign` -1 take it back."""
        colour = seen.report.colour
        self._people[seen.camera, colour] += sign
        for kind, vector in seen.vectors.items():
            self._cache.pop((seen.camera, colour, kind), None)
            for camera in (seen.camera,) if self._prior(kind, colour) is not None else (seen.camera, None):
                people, total = self._sums.pop((camera, colour, kind), None) or (0, np.zeros(kind.length))
                if people + sign:
                    (np.add if sign > 0 else np.subtract)(total, vector, out=total)
                    self._sums[camera, colour, kind] = (people + sign, total)

    def unsettled(self, seen: Observation) -> float:
        """How much of its camera's centre is still the prior's."""
        return 1 - _own_share(self._people[seen.camera, seen.report.colour] * self._by_camera)

    def _prior(self, kind: Kind, colour: bool) -> Floats | None:
        prior = self._priors.get(prior_key(kind.cue, kind.fingerprint, colour))
        return prior if prior is not None and len(prior) == kind.length else None

    def of(self, seen: Observation, kind: Kind) -> Floats | None:
        key = (seen.camera, colour := seen.report.colour, kind)
        if key in self._cache:
            return self._cache[key]
        prior = built_in = self._prior(kind, colour)
        if prior is None:  # a user's own model: the whole site stands in
            people, total = self._sums.get((None, colour, kind), (0, np.zeros(0)))
            if people < WITHOUT_PRIOR:
                return None
            prior = total / people
        people, total = self._sums.get(key, (0, prior)) if self._by_camera else (0, prior)
        share = _own_share(people)
        centre = ((1 - share) * prior + share / max(people, 1) * total).astype(np.float32)
        if built_in is not None:
            self._cache[key] = centre
        return centre
