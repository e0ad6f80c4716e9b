import contextlib
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sthog.arrays import unit
from sthog.cues import align, chlac, radon
from sthog.cues.base import WINDOW, Clip, Description
from sthog.cues.catalogue import DEFAULT, SCORES, make_cues, parse_choice
from sthog.cues.sthog import RATE
from sthog.demo.figure import draw_figure, seen_from, walking
from sthog.demo.stage import CAST
from tools import periodic_gait

CUES = make_cues(SCORES)


def clip(person, fps=12.5, seconds=2.8, start=0.0, colour=True):
    times, pictures = start + np.arange(int(seconds * fps) + 1) / fps, []
    for time in times:
        picture = np.full((280, 154, 3), 150, np.uint8)
        draw_figure(
            picture,
            walking(CAST[person][0], time),
            CAST[person][1],
            seen_from(1.5, 0, (77, 270), 260 / CAST[person][0].height),
        )
        pictures.append(picture)
    windows = np.stack(
        [cv2.resize(cv2.cvtColor(p, cv2.COLOR_BGR2GRAY), WINDOW, interpolation=cv2.INTER_AREA) for p in pictures]
    )
    return Clip(
        times, windows, lambda: np.full_like(windows, 150), pictures[::9], np.eye(8)[[person]], colour, pace=0.8
    )


def through_the_wire(cue, made):
    description = cue.decode(content := cue.encode(cue.describe(made)))
    assert np.array_equal(cue.vector(content), description.vector)
    return description


@pytest.mark.parametrize("name", DEFAULT)
def test_each_cue_knows_a_walker_again_at_another_phase(name):
    cue = CUES[name]
    gallery, probe = (
        [through_the_wire(cue, clip(person)) for person in (0, 1, 4)],
        through_the_wire(cue, clip(1, start=0.37)),
    )
    mean = np.mean([description.vector for description in gallery], 0)
    probe, *gallery = (Description(d.vector - mean, d.detail) for d in (probe, *gallery))
    assert cue.compare(probe, gallery).argmax(0).tolist() == [1] * len(cue.scores)


def test_the_sequence_holds_two_gait_periods_at_any_frame_rate_and_the_rates_agree():
    slow, fast, other = (
        through_the_wire(CUES["sthog"], clip(person, fps)) for person, fps in ((0, 7), (0, 15), (1, 7))
    )
    assert len(slow.detail) == len(fast.detail) >= 2 * CAST[0][0].period * RATE
    assert np.linalg.norm(slow.vector - fast.vector) < 0.5 * np.linalg.norm(slow.vector - other.vector)


def test_cues_are_absent_when_they_cannot_tell():
    assert CUES["colour"].describe(clip(0, colour=False)) is None
    assert CUES["sthog"].describe(clip(0, seconds=0.3)) is None
    assert CUES["gait"].describe(clip(0, seconds=0.5)) is None


@given(st.sampled_from(list(CUES.values())), st.binary(max_size=200))
def test_junk_is_refused_or_decodes_to_finite_values(cue, junk):
    with contextlib.suppress(ValueError):
        assert np.isfinite(cue.decode(junk).vector).all()


def test_a_compression_bomb_is_refused():
    with pytest.raises(ValueError, match="when decompressed"):
        CUES["sthog"].decode(zlib.compress(bytes(50_000_000)))


def test_a_fingerprint_follows_the_values_and_nothing_else():
    plain = make_cues()["sthog"].fingerprint
    assert make_cues(norm=0.4, embedder_digest="other")["sthog"].fingerprint == plain
    assert make_cues(suppress_background=True)["sthog"].fingerprint != plain


def test_the_cues_that_have_not_changed_keep_the_fingerprints_that_stores_know():
    assert [CUES[name].fingerprint for name in ("sthog", "colour", "chlac")] == ["4ab8dfd5", "8cbd23dd", "72305301"]


def test_an_unknown_cue_is_named():
    assert parse_choice(" STHOG-sequence, colour ") == ("sthog-sequence", "colour")
    with pytest.raises(ValueError, match="'face'"):
        parse_choice("sthog,face")


@given(st.integers(0, 2**32))
def test_radon_keeps_the_mass_at_every_angle_and_starts_with_column_sums(seed):
    picture = np.random.default_rng(seed).random((64, 64))
    transform, columns = radon.radon(picture), picture.sum(0)
    assert transform.sum(0) == pytest.approx(np.full(36, picture.sum()))
    assert transform[15:80, 0] == pytest.approx(np.convolve(columns, [0.5, 0.5]), rel=1e-5)


@pytest.mark.parametrize("period", [0.9, 1.1, 1.4])
def test_a_cycle_is_two_steps(period):
    times = np.arange(0, 4, 0.1)
    spans = periodic_gait.cycles(times, 0.4 + 0.15 * np.sin(4 * np.pi * times / period))
    assert np.diff(spans).ravel() == pytest.approx(period, abs=0.06)


def test_2dpca_finds_the_row_and_column_along_which_templates_vary():
    rng = np.random.default_rng(0)
    down, across = unit(rng.normal(size=95)), unit(rng.normal(size=36))
    templates = rng.normal(size=(30, 1, 1)) * np.outer(down, across) + 5
    assert abs(periodic_gait.fit_2dpca(templates, 1)[:, 0] @ down) == pytest.approx(1)
    assert abs(periodic_gait.fit_2dpca(templates, 1, rows=True)[:, 0] @ across) == pytest.approx(1)


def test_chlac_has_251_values_that_do_not_depend_on_the_place():
    frames = np.zeros((8, 40, 40), np.uint8)
    frames[:, 5:15, 5:15] = np.random.default_rng(0).integers(0, 30, (8, 10, 10))
    assert len(chlac.masks()) == 251
    assert chlac.chlac(frames).any()
    assert np.array_equal(chlac.chlac(frames), chlac.chlac(np.roll(frames, 13, 2)))


def test_outlines_are_rounded_exactly_so_that_each_run_gives_the_same():
    people = np.random.default_rng(0).integers(0, 256, (1, align.HEIGHT, align.WIDTH), np.uint8)
    across, down = (cv2.Sobel(people[0], cv2.CV_64F, *order) for order in ((1, 0), (0, 1)))
    edges = np.hypot(across, down).astype(np.float32)
    exact = np.sqrt((edges - 2 * np.median(edges[::5, ::5])).clip(0))
    assert np.array_equal(align.outlines_of(people, np.zeros_like(people))[0], exact)
