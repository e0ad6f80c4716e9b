"""A real outbox and uplink fed with made-up reports, to be killed at random. It logs what must then never be lost.

Arguments: broker port, camera, folder, and how many such packets to make over all its lives.
"""

import secrets
import sys
import time
from pathlib import Path

from sthog.edge.outbox import Outbox
from sthog.edge.uplink import Uplink
from sthog.service import boot_time
from sthog.wire.broker import Broker
from sthog.wire.topics import Topics
from tools import crowd

port, camera, folder, wanted = sys.argv[1:]
log = Path(folder, f"{camera}.log").open("a+", buffering=1)  # noqa: SIM115
log.seek(0)
made = len(set(log))


class Witnessed(Outbox):
    def _spill(self, key, entry):
        super()._spill(key, entry)
        print(*key, file=log)

    def remove(self, key):
        if removed := super().remove(key):
            print(*key, file=log)
        return removed


outbox = Witnessed(Path(folder, camera))
uplink = Uplink(Broker("127.0.0.1", int(port)), Topics("site"), camera, secrets.randbits(63), outbox)
with uplink.link:
    while made < int(wanted) or len(outbox):
        if made < int(wanted) and len(outbox) < 200:
            made, now = made + 1, boot_time()
            uplink.put(now, crowd.report(made % 300, made, now - 1, 1))
        uplink.exchange(boot_time())
        time.sleep(0.015)
sys.exit(outbox.dropped + uplink.refused)
