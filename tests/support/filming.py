from functools import cache

from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.tracking.detector import load_detector
from sthog.video.frame import Frame


@cache
def models():
    return load_detector(), Describer()


def frames(pictures, fps=10):
    return (Frame.from_bgr(number / fps, number + 1, picture) for number, picture in enumerate(pictures))


def reports(source, agent=None):
    """Every report of an agent that is fed the frames, with the time at which it was made."""
    agent, made, time = agent or Agent(*models()), [], 0
    for frame in source:
        time = frame.time
        made += [(time, report) for report in agent.feed(frame)]
    return made + [(time, report) for report in agent.finish()]


def finals(source, agent=None):
    return [report for _, report in reports(source, agent) if report.final]
