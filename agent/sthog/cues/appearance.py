"""What the person looks like to a re-identification network."""

from sthog.cues.base import Clip, Cue, Description


class Appearance(Cue):
    name = "appearance"
    scores = ("appearance",)

    def __init__(self, model_digest: str = "") -> None:
        self._digest = model_digest

    @property
    def fingerprint(self) -> str:
        return self._digest[:8]

    def describe(self, clip: Clip) -> Description | None:
        return Description(clip.embeddings.mean(0), weight=count) if (count := len(clip.embeddings)) else None
