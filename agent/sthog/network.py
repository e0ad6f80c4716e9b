"""An ONNX model on one thread, with onnxruntime's telemetry off."""

import hashlib
import os
import re
from pathlib import Path

import numpy as np

from sthog.arrays import Floats
from sthog.errors import UserError

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import

import onnxruntime


class Network:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every input size it has met
        options.log_severity_level = 4
        try:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
        except OSError as error:
            raise UserError(f"cannot read the model {path}: {error.strerror}") from None
        except Exception:  # onnxruntime's errors share no other base
            raise UserError(f"{path} is not an ONNX model that onnxruntime can load") from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type != "tensor(float)":
            raise UserError(f"{path} must take one float32 input of batch x channels x height x width")
        self.path, notes = path, self._session.get_modelmeta().custom_metadata_map
        self.kind: str = notes.get("sthog", "")
        # A converted model goes by the weights that it was made from.
        self.digest: str = notes["digest"] if re.fullmatch("[0-9a-f]{64}", notes.get("digest", "")) else digest
        self.shape = [side if isinstance(side, int) else 0 for side in inputs[0].shape]  # 0 where any will do
        self._input = inputs[0].name

    def __call__(self, batch: Floats) -> Floats:
        output: Floats = self._session.run(None, {self._input: np.ascontiguousarray(batch, np.float32)})[0]
        return output

    def try_out(self, shape: tuple[int, ...]) -> Floats:
        try:
            return self(np.zeros(shape, np.float32))
        except Exception:
            raise UserError(f"{self.path} does not take colour pictures of {shape[3]}x{shape[2]}") from None
