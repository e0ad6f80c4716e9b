"""Writes one of everything that a user keeps. It is run on the first release's code, and uses that release's names."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path

import msgspec
from sthog.cues.activity import ActivityModel
from sthog.cues.posture import PostureModel
from sthog.local.calibrating import install
from sthog.matcher.database import open_database
from sthog.matcher.forget import forget
from sthog.matcher.history import History
from sthog.matcher.store import Store

import sthog
from sthog.edge.outbox import Outbox
from sthog.learn.calibration import Calibration
from sthog.matcher.core import Matcher, Settings
from sthog.models import builtin
from sthog.ops.site import Site
from sthog.wire.packet import Sighted, encode_body
from tools import crowd

folder, location = Path(sys.argv[1]), sys.argv[2]
# An editable install would quietly stand in for a module that the release lacks.
own = (module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] == sthog.__name__)
assert all(Path(file).is_relative_to(Path.cwd()) for file in own)

calibration = Calibration.load()
calibration = replace(calibration, fusion=replace(calibration.fusion, weights=calibration.fusion.weights * 1.01))
(folder / "calibration.npz").write_bytes(calibration.to_bytes())
ActivityModel.load(builtin("activity.npz")).save(folder / "activity.npz")
PostureModel.load(builtin("posture.npz")).save(folder / "posture.npz")

site = Site.create(folder / "site", "site", ["127.0.0.1"], int(sys.argv[3]), "127.0.0.1")
for name, role in (("door", "camera"), ("lost", "camera"), ("home", "subscriber")):
    site.add(name, role)
site.revoke("lost")

# Person 1 is gone, 2 has been told apart from 4, 3 is erased, and 5 is in view.
store, cameras = Store(open_database(location)), crowd.Cameras()
store.claim("site")
install(store, calibration)
matcher = Matcher(store, Settings(gone_s=100))
story = [("door", 1, 0), ("hall", 1, 20), ("hall", 1, 26), ("door", 2, 100), ("hall", 2, 120), ("door", 3, 140)]
passes = [cameras.passes(*each) for each in story]
for arrival in passes:
    matcher.process([arrival], arrival.time, 1000)
matcher.split("0000000000000002-5", 145, 1000)
forget(store, person=3)
matcher.process([cameras.arrival("door", crowd.report(5, 50, 150, 2, final=False))], 152, 1000)
store.mark_sent(list(range(1, store.site.event)))

outbox = Outbox(folder / "outbox")
waiting = [(1, 6, passes[-1].report), (1, 20, crowd.report(5, 50, 150, 9)), (1, 21, crowd.report(1, 51, 170))]
for boot, sequence, report in waiting:
    outbox.put(boot, sequence, report.path[-1].time, encode_body(Sighted("door", report.path[-1].time, report)))
outbox.close()

history = History(store.database)
shown = {"events": history.events(0, 99, 99), "visits": list(map(asdict, history.all_visits()))}
print(json.dumps(msgspec.to_builtins(shown)))
