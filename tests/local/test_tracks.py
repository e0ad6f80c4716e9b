import numpy as np

from sthog.demo.stage import Room, Walk
from sthog.edge.agent import Agent
from sthog.local.tracks import BoxLog
from sthog.video.frame import Frame
from sthog.wire.replies import boot_text
from tests.support.filming import frames, models


def boxes_and_truth(walk, seconds):
    agent, log, truth = Agent(*models()), BoxLog(0), []
    for frame in frames(Room().film([walk], seconds, truth=truth)):
        agent.feed(frame)
        log.note(frame, agent.tracks)
    return log.rows({f"{boot_text(0)}-{report.track}": 1 for report in agent.finish()}), np.array(truth)


def test_someone_in_view_throughout_a_short_clip_has_a_box_in_every_frame():
    rows, truth = boxes_and_truth(Walk(0, -1.5), 2.6)
    assert rows[:, 0].tolist() == truth[:, 0].tolist()
    middles = rows[:, 2] + rows[:, 4] / 2, truth[:, 2] + truth[:, 4] / 2
    assert np.abs(middles[0] - middles[1]).max() < 0.15 * truth[0, 5]


def test_someone_who_comes_in_has_no_box_before_that():
    rows, truth = boxes_and_truth(Walk(0, 0.3), 3)
    assert 4 < rows[0, 0] <= truth[0, 0]  # the truth begins when half of them shows


def test_a_later_change_of_resolution_leaves_earlier_boxes_whole():
    agent, log, film = Agent(*models()), BoxLog(0), list(frames(Room().film([Walk(0, -1.5)], 2)))
    for frame in film:
        agent.feed(frame)
        log.note(frame, agent.tracks)
    log.note(Frame.from_bgr(2, len(film) + 1, np.zeros((32, 32, 3), np.uint8)), [])
    assert log.rows({f"{boot_text(0)}-1": 1})[:, 5].min() > 32
