"""Keeps two matchers with different stores from both numbering one site's people."""

import logging
import math
import time

import msgspec

from sthog.service import Every
from sthog.wire.link import Link, Message
from sthog.wire.replies import Claim, decode

log = logging.getLogger(__name__)
LISTEN_S = 5.0  # for the matcher of another store to show that it still runs
REPEAT_S, FORGET_S = 3.0, 15.0
RIVAL = "a matcher with another store"
REMEDY = "stop one of them or give both the same store"


class Rivals:
    """A matcher listens, and then decides unless another has the better claim. Once it has yielded it stays out."""

    def __init__(self, link: Link, topic: str, store: str, *, numbered: bool) -> None:
        self._link, self._topic = link, topic
        self._own = Claim(store=store, stage="listening", numbered=numbered, since=time.time())
        self._heard_at = -math.inf  # when another store's matcher last spoke
        self._listen_until, self._challenged = math.inf, False
        self._repeat = Every(REPEAT_S)

    @property
    def stage(self) -> str:
        return self._own.stage

    def connected(self) -> None:
        self._listen_until = time.monotonic() + LISTEN_S
        self._publish()

    def caught_up(self) -> None:
        """All retained messages have come. If none was another store's claim, there is nobody to wait for."""
        if not self._challenged:
            self._listen_until = 0

    def hear(self, message: Message) -> None:
        """Raises ValueError for what is no claim."""
        other: Claim = decode(message.payload, Claim)
        if other.store == self._own.store:
            return
        self._challenged = True
        if message.retained:  # its matcher may be long gone
            return
        if not self._is_rivalled():
            log.error("%s is on this site", RIVAL)
        if not self._is_rivalled() or (other.stage, self.stage) == ("listening", "deciding"):
            self._repeat.hurry()
        self._heard_at = message.arrived
        if "yielded" not in (other.stage, self.stage) and _strength(other) > _strength(self._own):
            self._own.stage, self._own.since = "yielded", time.time()
            log.error("%s", self.problems[0])
            self._publish()

    def turn(self, *, numbered: bool) -> None:
        now, self._own.numbered = time.monotonic(), numbered
        if self.stage == "listening" and self._link.connected and now >= self._listen_until:
            self._own.stage, self._own.since = "deciding", time.time()
            self._publish()
        elif (self._is_rivalled() or self.stage == "yielded") and self._repeat():
            self._publish()

    @property
    def problems(self) -> list[str]:
        if self.stage == "yielded":
            return [f"{RIVAL} had this site first, so this one decides nothing until it is restarted: {REMEDY}"]
        return [f"{RIVAL} has joined this site: {REMEDY}"] if self._is_rivalled() else []

    def _is_rivalled(self) -> bool:
        return time.monotonic() - self._heard_at < FORGET_S

    def _publish(self) -> None:
        self._link.publish(self._topic, msgspec.json.encode(self._own), retain=self.stage == "deciding")


def _strength(claim: Claim) -> tuple[bool, bool, float, str]:
    """A claim only ever grows, so two matchers never both yield to each other."""
    deciding = claim.stage == "deciding"
    return claim.numbered, deciding, -claim.since if deciding else 0, claim.store
