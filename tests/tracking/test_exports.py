import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from sthog.cues.embedder import Embedder
from sthog.errors import UserError
from sthog.models import builtin
from sthog.tracking.detector import load_detector
from sthog.tracking.scans import Scan
from sthog.video.frame import Frame

CELLS = 12 * 8 + 6 * 4 + 3 * 2  # of an input 64 px wide and 96 tall
FRAME = Frame.from_bgr(0, 1, np.full((96, 128, 3), 170, np.uint8))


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
    return model(path, [1, 3, 96, 64], [helper.make_node("Identity", ["answer"], ["out"])], [constant])


def people(path):
    return load_detector(path)(FRAME, [Scan((0, 0, 128, 96), 1)])


def exports():
    """In each, one person at 24, 8, 32, 32 and one thing of another class."""
    yolox, yolov8, yolov5 = np.zeros((1, CELLS, 85)), np.zeros((1, 84, CELLS)), np.zeros((1, 3 * CELLS, 85))
    yolox[0, 8 * 2 + 3, :6], yolox[0, 0, :7] = (0.5, 0.5, np.log(1), np.log(3), 1, 0.9), (1, 1, 1, 1, 1, 0, 1)
    yolov8[0, :5, 7], yolov8[0, :6, 9] = (28, 20, 8, 24, 0.9), (9, 9, 9, 9, 0, 1)
    yolov5[0, 5, :6], yolov5[0, 0, :7] = (28, 20, 8, 24, 1, 0.9), (9, 9, 9, 9, 1, 0, 1)
    rows = np.zeros((300, 6))
    rows[:2] = (5, 5, 13, 13, 1, 2), (24, 8, 32, 32, 0.9, 0)
    return {
        "yolox": yolox,
        "yolox decoded": yolov5[:, :CELLS],
        "yolov5": yolov5,
        "yolov8": yolov8,
        "yolov8 transposed": yolov8.transpose(0, 2, 1),
        "suppressed": rows[None],
        "suppressed, no batch": rows[:2],
    }


@pytest.mark.parametrize("layout", exports())
def test_each_layout_gives_people_only_in_the_frames_pixels(tmp_path, layout):
    assert people(answering(tmp_path / "yolo.onnx", exports()[layout])) == pytest.approx(
        np.array([[48, 16, 64, 64, 0.9]])
    )


@pytest.mark.parametrize("usual_level", [170, 0.67])
def test_an_export_gets_its_pixels_on_the_scale_that_it_sees_people_on(tmp_path, usual_level):
    """This one sees a person in the middle if the picture's mean level is within a half of what it expects."""
    constants = {"usual": usual_level, "half": usual_level / 2, "row": [[[24, 10, 41, 53, 0.9, 0]]]}
    nodes = [
        helper.make_node("ReduceMean", ["in"], ["mean"], keepdims=0),
        helper.make_node("Sub", ["mean", "usual"], ["error"]),
        helper.make_node("Abs", ["error"], ["off"]),
        helper.make_node("Less", ["off", "half"], ["right"]),
        helper.make_node("Cast", ["right"], ["sees"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["row", "sees"], ["out"]),
    ]
    values = [numpy_helper.from_array(np.array(value, np.float32), name) for name, value in constants.items()]
    assert len(people(model(tmp_path / "yolo.onnx", [1, 3, 64, 64], nodes, values))) == 1


@pytest.mark.parametrize(
    "output",
    [
        [[[0, 24, 8, 32, 32, 0, 0.9]]],  # a batch number first
        [[[0.3, 0.1, 0.5, 0.5, 0.9, 0]]],  # fractions of the picture
        [[[24, 8, 32, 32, 0, 0.9]]],  # the class before the score
        [[[28, 20, 8, 24, 0.9, 0]]],  # middle and size
        np.full((1, CELLS, 85), -3),  # logits
    ],
)
def test_an_export_that_would_be_misread_is_refused_by_name(tmp_path, output):
    with pytest.raises(UserError, match=r"odd\.onnx gives an output of .* not understood"):
        load_detector(answering(tmp_path / "odd.onnx", np.array(output)))


def test_a_model_of_the_wrong_kind_is_named(tmp_path):
    with pytest.raises(UserError, match="not understood"):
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
