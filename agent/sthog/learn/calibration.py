"""The fitted parts that scoring needs, and the file that holds them."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sthog.arrays import Floats, unpack
from sthog.errors import UserError
from sthog.learn.fusion import COLUMNS, DOUBTS, TERMS, Fusion
from sthog.models import builtin

VERSION = 1


def prior_key(cue: str, fingerprint: str, colour: bool) -> str:
    return f"{cue}:{fingerprint}:{'colour' if colour else 'grey'}"


@dataclass(frozen=True)
class Calibration:
    fusion: Fusion
    priors: dict[str, Floats] = field(default_factory=dict)  # the average person, by `prior_key`
    metric: dict[str, Floats] = field(default_factory=dict)  # each cue's rows of the projection, by cue:fingerprint

    def to_bytes(self) -> bytes:
        arrays: dict[str, Any] = {
            "version": VERSION,
            "columns": COLUMNS,
            "weights": self.fusion.weights,
            "distrust": self.fusion.distrust,
        }
        for kind, table in (("prior", self.priors), ("metric", self.metric)):
            arrays |= {f"{kind}:{key}": values.astype(np.float32) for key, values in table.items()}
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "the stored calibration") -> "Calibration":
        try:
            arrays = unpack(content)
            if arrays["version"] > VERSION:
                raise UserError(f"{name} was written by a newer release of sthog: upgrade")
            weights, distrust = np.zeros((2, len(COLUMNS), TERMS)), np.zeros((len(COLUMNS), len(DOUBTS)))
            places = [COLUMNS.index(column) for column in arrays["columns"]]  # by name, so that cues can be added
            weights[:, places], distrust[places] = arrays["weights"], arrays["distrust"]
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{name} is not a calibration file, or is damaged") from None
        priors, metric = (
            {key.removeprefix(kind): values for key, values in arrays.items() if key.startswith(kind)}
            for kind in ("prior:", "metric:")
        )
        return cls(Fusion(weights, distrust), priors, metric)

    @classmethod
    def load(cls, path: Path | None = None) -> "Calibration":
        path = path or builtin("calibration.npz")
        return cls.from_bytes(path.read_bytes(), str(path))
