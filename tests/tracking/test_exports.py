import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from sthog.cues.embedder import Embedder
from sthog.errors import UserError
from sthog.models import builtin
from sthog.tracking.detector import load_detector
from sthog.video.frame import Frame

CELLS = 8**2 + 4**2 + 2**2  # of a 64 px input
FRAME = Frame.from_bgr(0, 1, np.zeros((96, 128, 3), np.uint8))


def model(path, input_shape, nodes, constants=()):
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in (("in", input_shape), ("out", None))
    ]
    graph = helper.make_graph(nodes, "test", ends[:1], ends[1:], constants)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def answering(path, output):
    constant = numpy_helper.from_array(output.astype(np.float32), "answer")
    return model(path, [1, 3, 64, 64], [helper.make_node("Identity", ["answer"], ["out"])], [constant])


def test_both_yolo_layouts_give_people_only_in_the_frames_pixels(tmp_path):
    yolox, yolov8 = np.zeros((1, CELLS, 85)), np.zeros((1, 6, CELLS))
    yolox[0, 8 * 2 + 3, :6], yolox[0, 0, :7] = (0.5, 0.5, np.log(1), np.log(3), 1, 0.9), (1, 1, 1, 1, 1, 0, 1)
    yolov8[0, :5, 7], yolov8[0, :6, 9] = (28, 20, 8, 24, 0.9), (9, 9, 9, 9, 0, 1)
    for output in (yolox, yolov8):
        assert load_detector(answering(tmp_path / "yolo.onnx", output))(FRAME, []) == pytest.approx(
            np.array([[48, 16, 64, 64, 0.9]])
        )


def test_a_model_of_the_wrong_kind_is_named(tmp_path):
    with pytest.raises(UserError, match="neither YOLOX's nor YOLOv8's"):
        load_detector(builtin("embedder.onnx"))
    with pytest.raises(UserError, match="does not take colour pictures"):
        Embedder(builtin("detector.onnx"))
    (tmp_path / "notes.onnx").write_text("hello")
    with pytest.raises(UserError, match="not an ONNX model"):
        Embedder(tmp_path / "notes.onnx")


def test_a_users_embedder_gets_rgb_even_with_a_fixed_batch(tmp_path):
    embedder = Embedder(
        model(tmp_path / "mean.onnx", [2, 3, 32, 16], [helper.make_node("GlobalAveragePool", ["in"], ["out"])])
    )
    blue, green, red = (np.full((32, 16, 3), colour, np.uint8) for colour in np.eye(3) * 255)
    assert embedder.size == (16, 32)
    assert embedder([red, green, blue]).argmax(1).tolist() == [0, 1, 2]


def test_the_built_in_networks_are_within_their_sizes():
    assert builtin("detector.onnx").stat().st_size < 3e6
    assert builtin("embedder.onnx").stat().st_size < 5e6
