"""The STHOG cue: a track's mean template, and its sequence of descriptors compared in phase."""

import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from sthog import histograms
from sthog.arrays import Floats, Ints, unit
from sthog.cues import align
from sthog.cues.base import FOREGROUND, Clip, Cue, Description, inflate
from sthog.cues.phase import phase_distances
from sthog.histograms import BINS, COLUMNS, FULL, LENGTH, ROWS, sthog

RATE = 8  # descriptors a second, whatever the camera's own rate
LAG_S = 0.14  # to the frames that the temporal gradient is taken between
RUN = RATE  # about one gait period
SHORTEST = 4
LONGEST = 20  # two and a half periods
# The sequence travels as each block's departure from the template, in coarse steps.
BLOCK_LENGTH = LENGTH // 4
TEMPLATE_STEP, SEQUENCE_STEP = 10, 32
SWING = 0.5  # the departures find the phase, but say less than the template about who it is
# In a comparison, the outer blocks count for less, being mostly background, and so do the elevations.
SIDE_WEIGHT, ELEVATION_WEIGHT = 0.7, 0.6
WEIGHTS = np.ones((ROWS, COLUMNS, 2, BINS), np.float32)
WEIGHTS[:, [0, 1, -2, -1]] *= SIDE_WEIGHT
WEIGHTS[:, :, 1] *= ELEVATION_WEIGHT
BLOCK_WEIGHTS = WEIGHTS[::2, ::2].ravel()


def block_sums(values: Floats | Ints) -> Floats:
    cells = values.reshape(-1, ROWS // 2, 2, COLUMNS // 2, 2, 2 * BINS)
    rows = np.add(cells[:, :, 0], cells[:, :, 1], dtype=np.float32)
    sums: Floats = (rows[:, :, :, 0] + rows[:, :, :, 1]).reshape(-1, BLOCK_LENGTH)
    return sums


def unfolded(templates: Floats, departures: Floats, lengths: Ints) -> Floats:
    """The descriptors of several sequences, end to end."""
    cells = templates.repeat(lengths, 0).reshape(-1, ROWS // 2, 2, COLUMNS // 2, 2, 2 * BINS)
    cells += departures.reshape(-1, ROWS // 2, 1, COLUMNS // 2, 1, 2 * BINS)
    return cells.reshape(-1, LENGTH)


def folded(templates: Floats, departures: Floats, lengths: Ints) -> Floats:
    """The same at half the scale and a quarter of the length, with each one's L2 distance from the first sequence's.

    Within a block a sequence never changes, so two values hold all that: the part along the first's, and the rest.
    """
    means = block_sums(templates) / 4
    squares = np.einsum("ij,ij->i", templates, templates) / 4 - np.einsum("ij,ij->i", means, means)
    along = (templates @ templates[0] / 4 - means @ means[0]) / np.sqrt(max(squares[0], 1e-6))
    frames = np.column_stack([means, along, np.sqrt(np.maximum(squares - along**2, 0))]).repeat(lengths, 0)
    frames[:, :-2] += departures
    return frames


def _template(steps: Ints) -> Floats:
    return steps.astype(np.float32) * np.float32(TEMPLATE_STEP / FULL)


class Sthog(Cue):
    name = "sthog"
    scores = ("sthog-template", "sthog-sequence")
    longest = (ROWS * COLUMNS / 2) ** 0.5  # two histograms of length 1 in each block

    def __init__(self, norm: float = 2, *, suppress_background: bool = False) -> None:
        self.norm, self._suppress = norm, suppress_background
        self.settings = (
            align.SETTINGS,
            histograms.SETTINGS,
            RATE,
            LAG_S,
            LONGEST,
            TEMPLATE_STEP,
            SEQUENCE_STEP,
            suppress_background and FOREGROUND,
        )

    def descriptors(self, clip: Clip) -> Ints | None:
        """A descriptor every 1 / RATE seconds, each from the frame nearest in time."""
        times, windows = clip.times, clip.windows
        if len(times) < 3:
            return None
        lag = max(round(LAG_S * (len(times) - 1) / (times[-1] - times[0])), 1)
        if len(times) <= 2 * lag or len(wanted := np.arange(times[lag], times[-1 - lag] + 1e-6, 1 / RATE)) < SHORTEST:
            return None
        nearest = np.rint(np.interp(wanted, times, np.arange(len(times)))).astype(int)
        frames, repeats = np.unique(nearest, return_inverse=True)
        keep = None
        if self._suppress and clip.foreground is not None:
            keep = np.stack([cv2.dilate(mask, np.ones((3, 3), np.uint8)) for mask in clip.foreground[frames]])
        return sthog(windows[frames - lag], windows[frames], windows[frames + lag], keep).reshape(-1, LENGTH)[repeats]

    def describe(self, clip: Clip) -> Description | None:
        descriptors = self.descriptors(clip)
        if descriptors is None:
            return None
        template = descriptors.sum(0) / len(descriptors)
        departures = (block_sums(descriptors[:LONGEST]) - block_sums(template)) / 4
        return Description(template / FULL, departures / FULL, len(descriptors) / RATE)

    def encode(self, description: Description) -> bytes:
        assert description.detail is not None
        steps = description.vector * (FULL / TEMPLATE_STEP), description.detail.ravel() * (FULL / SEQUENCE_STEP)
        template, sequence = (np.rint(values).astype(np.int8).tobytes() for values in steps)
        packer = zlib.compressobj(strategy=zlib.Z_RLE)  # as small as a search for repeats makes it, and far quicker
        return packer.compress(template) + packer.flush(zlib.Z_BLOCK) + packer.compress(sequence) + packer.flush()

    def decode(self, content: bytes) -> Description:
        steps = np.frombuffer(inflate(content), np.int8)
        frames, spare = divmod(len(steps) - LENGTH, BLOCK_LENGTH)
        if spare or not 1 <= frames <= LONGEST:
            raise ValueError(f"not a template with 1 to {LONGEST} descriptors")
        sequence = steps[LENGTH:].reshape(frames, BLOCK_LENGTH) * np.float32(SEQUENCE_STEP / FULL)
        return Description(_template(steps[:LENGTH]), sequence)

    def vector(self, content: bytes) -> Floats:
        return _template(np.frombuffer(zlib.decompressobj().decompress(content, LENGTH), np.int8))

    def compare(self, probe: Description, others: Sequence[Description]) -> Floats:
        details = [description.detail for description in (probe, *others) if description.detail is not None]
        lengths = np.array([len(detail) for detail in details])
        templates = np.array([d.vector for d in (probe, *others)]) * (WEIGHTS.ravel() / SWING)
        frames = (folded if self.norm == 2 else unfolded)(templates, np.concatenate(details) * BLOCK_WEIGHTS, lengths)
        frames *= 1 / np.sqrt(np.einsum("ij,ij->i", frames, frames) + 1e-12)[:, None]
        ours, theirs, lengths = frames[: lengths[0]], frames[lengths[0] :], lengths[1:]
        runs, distances = lengths.clip(max=min(RUN, len(ours))), np.empty(len(others))
        for run in set(runs.tolist()):  # a short track is compared over as long a run as it has
            own = runs == run
            chosen = theirs if own.all() else theirs[own.repeat(lengths)]
            distances[own] = phase_distances(ours, chosen, lengths[own], run, self.norm) / run
        # Under any norm, unrelated sequences score about 0 and equal ones 1, as cosines do.
        unrelated = np.linalg.norm(ours[0].astype(np.float64), self.norm) * np.sqrt(2) + 1e-9
        return np.column_stack([unit(templates[1:]) @ unit(templates[0]), 1 - (distances / unrelated) ** 2])
