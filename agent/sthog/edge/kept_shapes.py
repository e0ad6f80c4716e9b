"""The lines and zones that the matcher last sent, kept so that a camera judges them while it is cut off."""

import logging
from pathlib import Path

from sthog.wire.shapes import Shapes, decode_shapes, encode_shapes

log = logging.getLogger(__name__)


class KeptShapes:
    """A fault here stops nothing, since the matcher sends them again."""

    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / "shapes"

    def read(self) -> Shapes:
        try:
            return decode_shapes(self._path.read_bytes()) if self._path.exists() else ()
        except (OSError, ValueError) as error:
            log.warning("cannot read the lines and zones in %s: %s", self._path, error)
            return ()

    def write(self, shapes: Shapes) -> None:
        try:
            (draft := self._path.with_suffix(".new")).write_bytes(encode_shapes(shapes))
            draft.replace(self._path)
        except OSError as error:
            log.warning("cannot keep the lines and zones in %s: %s", self._path, error.strerror)
