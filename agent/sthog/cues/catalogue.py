"""Every cue by name. A new cue is one module and one line here."""

from collections.abc import Iterable

from sthog.cues.appearance import Appearance
from sthog.cues.base import Cue
from sthog.cues.chlac import Chlac
from sthog.cues.colour import Colour
from sthog.cues.gait import Gait
from sthog.cues.sthog import Sthog

KINDS = (Sthog, Appearance, Gait, Colour, Chlac)
CUE_OF = {score: kind.name for kind in KINDS for score in kind.scores}
SCORES = tuple(CUE_OF)
DEFAULT = ("sthog", "appearance", "gait", "colour")


def parse_choice(text: str) -> tuple[str, ...]:
    """Read a list of cues, or of their single scores, such as `sthog-sequence,colour`."""
    names, known = text.lower().replace(",", " ").split(), dict.fromkeys([*CUE_OF.values(), *SCORES])
    unknown = [name for name in names if name not in known]
    if unknown or not names:
        raise ValueError(f"there is no cue named {(unknown or [''])[0]!r}; choose from {', '.join(known)}")
    return tuple(names)


def scores_of(choice: Iterable[str]) -> list[str]:
    return [score for score in SCORES if {score, CUE_OF[score]} & set(choice)]


def make_cues(
    choice: Iterable[str] = DEFAULT, embedder_digest: str = "", norm: float = 2, *, suppress_background: bool = False
) -> dict[str, Cue]:
    cues = (
        Sthog(norm, suppress_background=suppress_background),
        Appearance(embedder_digest),
        Gait(),
        Colour(),
        Chlac(),
    )
    return {cue.name: cue for cue in cues if set(cue.scores) & set(scores_of(choice))}
