"""The cues of a walk are most of a report, and seldom change between two. Where they have not, they stay home."""

import msgspec

from sthog.wire.packet import CueData, Report

WALK_CUES = ("sthog", "gait")


def _walk(report: Report) -> dict[str, CueData]:
    """Only beside an appearance in colour, which can do without them if the earlier report is lost."""
    spare = report.colour and "appearance" in report.cues
    return {name: cue for name, cue in report.cues.items() if spare and name in WALK_CUES}


class Repeats:
    """The sender's half, for the tracks of one boot."""

    def __init__(self) -> None:
        self._sent: dict[int, dict[str, CueData]] = {}

    def left_out(self, report: Report) -> Report:
        sent, walk = self._sent.pop(report.track, {}), _walk(report)
        if not report.final:
            self._sent[report.track] = walk
        same = [name for name, cue in walk.items() if sent.get(name) == cue]
        return msgspec.structs.replace(report, cues={name: c for name, c in report.cues.items() if name not in same})


def put_back(report: Report, earlier: Report) -> Report:
    """The receiver's half. `earlier` is the same track's last report, whole."""
    return msgspec.structs.replace(report, cues=_walk(earlier) | report.cues) if report.colour else report
