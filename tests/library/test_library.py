import asyncio
import threading

import cv2
import msgspec
import numpy as np
import pytest

import sthog
from sthog.cues.describer import Describer
from sthog.cues.sthog import TEMPLATE_STEP
from sthog.demo.stage import Room, Walk
from sthog.histograms import FULL
from sthog.identity.observation import Observation
from sthog.local.entries import describe_folder
from sthog.wire.packet import Sighted, encode_body, seal
from tests.support.commands import succeed
from tests.support.secure import SecureSite
from tests.support.subscriber import Subscriber
from tools import crowd
from tools.servers import until, unused_port

PICTURE, NOW = np.zeros((64, 64, 3), np.uint8), 1_800_000_000


def packet(camera, person, start, sequence=1, **more):
    report = crowd.report(person, sequence, start, **more)
    return seal(len(camera), sequence, 0, encode_body(Sighted(camera, report.path[-1].time, report)))


def test_run_gives_the_commands_events(clips):
    sources = {camera: clips / f"{camera}.mp4" for camera in ("door", "hall")}
    printed = succeed("run", *(f"{camera}={video}" for camera, video in sources.items()), "--json")
    assert [msgspec.json.encode(event).decode() for event in sthog.run(sources)] == printed.splitlines() != []


def test_leaving_the_loop_stops_every_thread_even_inside_asyncio(clips):
    async def first():
        for event in (events := sthog.run({"door": clips / "door.mp4", "hall": f"http://127.0.0.1:{unused_port()}/"})):
            assert threading.active_count() > before
            found = event
            break
        return found, events

    before = threading.active_count()
    event, events = asyncio.run(first())
    until(lambda: threading.active_count() <= before, 5)
    assert (event.camera, list(events)) == ("door", [])


def test_a_mask_hides_people_from_run(clips):
    assert list(sthog.run({"door": clips / "door.mp4"}, masks={"door": "0,0,1,1"})) == []


def test_subscribe_takes_a_bundle_and_drops_repeats_and_what_is_no_event(tmp_path):
    site, stop = SecureSite(tmp_path), threading.Event()
    site.manage("add", "subscriber", "home")
    with sthog.Matcher() as matcher:
        new, left = matcher.feed(packet("door", 1, 0))
    with site.serving(), sthog.subscribe(bundle=site.bundle("home"), stop=stop) as events:
        with Subscriber(site.port, "sthog/site/matcher/status", tls=site.tls("matcher")) as sender:
            for payload in (*map(msgspec.json.encode, (new, new)), b"\xff junk", msgspec.json.encode(left)):
                sender.client.publish("sthog/site/events/new", payload, 1).wait_for_publish(9)
        assert [next(events), next(events)] == [new, left]
        stop.set()
        assert list(events) == []


def test_a_matcher_keeps_its_people_in_its_store_until_they_expire(tmp_path):
    with sthog.Matcher(tmp_path / "site.db") as matcher:
        assert [len(matcher.feed(packet("door", 1, NOW))) for _ in range(2)] == [2, 0]
        with pytest.raises(sthog.RefusedError, match="checksum"):
            matcher.feed(packet("door", 2, NOW, 2)[:-1])
    with sthog.Matcher(tmp_path / "site.db", retention_s=60) as matcher:
        match, _ = matcher.feed(packet("lobby", 1, NOW + 20))
        assert (match.type, match.origin.camera, match.at) == ("match", "door", "2027-01-15T08:00:24.000Z")
        assert [event.type for event in matcher.advance(NOW + 99)] == ["gone"]
        with pytest.raises(sthog.RefusedError, match="retention"):
            matcher.feed(packet("door", 2, NOW, 3))
    assert crowd.cues_of(1, 1)["appearance"].content[40:64] not in (tmp_path / "site.db").read_bytes()


def walk_past(agent, boxes_of):
    """The kinds of event for two walkers in Unix time. `boxes_of` is given a frame's true boxes, by person."""
    truth, packets = [], []
    for number, picture in enumerate(Room().film([Walk(0, 0.3), Walk(1, 2.5, depth=0.7)], 9, truth=truth), 1):
        true = {person: (x, y, x + w, y + h, 1) for frame, person, x, y, w, h in truth if frame == number}
        packets += agent.feed(picture, NOW + number / 10, boxes_of(true))
    with sthog.Matcher() as matcher:
        return sorted(event.type for each in packets + agent.finish() for event in matcher.feed(each))


def test_an_agent_works_in_unix_time_and_obeys_its_mask():
    assert walk_past(sthog.Agent("door"), lambda _: None) == ["left", "left", "new", "new"]
    assert walk_past(sthog.Agent("door", mask="0,0,1,1"), lambda _: None) == []


def test_boxes_that_are_brought_take_the_detectors_place():
    assert walk_past(sthog.Agent("door"), lambda true: [true[1]] if 1 in true else []) == ["left", "new"]


def test_a_sequence_is_what_a_packet_carries_of_the_same_crops(tmp_path):
    crops = np.random.default_rng(0).integers(0, 255, (12, 100, 40, 3), np.uint8)
    (tmp_path / "1").mkdir()
    for number, crop in enumerate(crops):
        cv2.imwrite(str(tmp_path / "1" / f"{number:02}.png"), crop)
    (template,) = Observation("", describe_folder(tmp_path, None, Describer(["sthog"]))["1"]).vectors.values()
    assert sthog.sequence(crops).mean(0) == pytest.approx(template * FULL, abs=TEMPLATE_STEP / 2 + 0.01)


def test_the_phase_distance_finds_the_shift():
    gallery = np.random.default_rng(0).integers(0, 255, (20, 30), np.uint8)
    probe = gallery[5:13].astype(int)
    probe[:, :4] -= 3
    assert [sthog.phase_distance(probe, gallery, norm=norm) for norm in (2, 1)] == pytest.approx([8 * 6, 8 * 12])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: sthog.run({}), "at least one"),
        (lambda: sthog.run({"door": "nowhere.mp4"}), "nowhere.mp4 does not exist"),
        (lambda: sthog.run({"a/b": "a.mp4"}), "not a usable name"),
        (lambda: sthog.run({"door": "a.mp4"}, masks={"Door": "0,0,1,1"}), "'Door', which has no source"),
        (lambda: sthog.run({"door": "a.mp4"}, rotate={"door": 45}), "not 45"),
        (lambda: sthog.subscribe(f"mqtt://127.0.0.1:{unused_port()}"), "cannot reach"),
        (lambda: sthog.subscribe("127.0.0.1"), "must look like"),
        (lambda: sthog.Agent("door", mask="left half"), "not a list of numbers"),
        (lambda: sthog.Agent("door", cues=["face"]), "no cue named 'face'"),
        (lambda: sthog.Agent("door", attributes="mood"), "no attribute named 'mood'"),
        (lambda: sthog.Agent("door").feed(PICTURE / 255, 0), "float64"),
        (lambda: sthog.Agent("door").feed(PICTURE, float("nan")), "time"),
        (lambda: sthog.Agent("door").feed(PICTURE, 0, [(9, 9, 5, 20, 1)]), "left, top, right, bottom"),
        (lambda: sthog.Matcher(gone_s=-1), "gone_s"),
        (lambda: sthog.Matcher(links="nowhere.toml"), "does not exist"),
        (lambda: sthog.sequence([PICTURE] * 3), "too few"),
        (lambda: sthog.phase_distance(np.ones((3, 9)), np.ones((9, 9))), "from 1 to 3"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(sthog.UserError, match=cause):
        call()
