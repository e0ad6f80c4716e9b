"""The settings of a camera and of what is made of its pictures."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from sthog.attributes.watcher import NAMES, Attributes
from sthog.cli.broker_options import NAME, broker_options, credential
from sthog.cli.settings import FILE, OUTPUT, Parsed, checking, duration, group, setting
from sthog.cues.catalogue import DEFAULT, parse_choice
from sthog.cues.describer import Describer
from sthog.edge.agent import Agent
from sthog.errors import UserError
from sthog.tracking.detector import Detector, load_detector
from sthog.video.address import Address
from sthog.video.picamera import VIEWS, Capture, check_view
from sthog.video.tls import read_certificates
from sthog.video.view import View, parse_masks
from sthog.wire.broker import read_secret


def _parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+) *[xX*\u00d7] *(\d+)", text)
    if not found or not all(64 <= int(side) <= 4096 and int(side) % 2 == 0 for side in found.groups()):
        raise ValueError(f"{text!r} must be WIDTHxHEIGHT, both even and from 64 to 4096")
    return int(found[1]), int(found[2])


def _parse_attributes(text: str) -> tuple[str, ...]:
    names = tuple(text.lower().replace(",", " ").split())
    if unknown := [name for name in names if name not in NAMES]:
        raise ValueError(f"there is no attribute named {unknown[0]!r}; choose from {', '.join(NAMES)}")
    return names


MASKS = Parsed("areas", parse_masks)
capture_options = group(
    setting("--size", type=Parsed("size", _parse_size), default="1024x576", help="Of a camera module or V4L2 device."),
    setting(
        "--fps",
        type=click.FloatRange(1, 60),
        help="Of a camera module, a V4L2 device or a folder of frames (default 10), or of a bare H.264 file.",
    ),
)
live_options = group(
    setting("--source-ca", type=FILE, help="An rtsps or https camera's own certificate, or its CA's."),
    setting("--view", type=click.Choice(VIEWS, case_sensitive=False), help="Of a camera module.  [default: full]"),
)
source_options = group(
    setting(
        "--source", required=True, help="An RTSP or HTTP URL, /dev/videoN, picamera2, a file or a folder of frames."
    ),
    setting("--source-user"),
    setting("--source-password-file", type=FILE),
    setting("--rotate", type=click.Choice([0, 90, 180, 270]), default=0, help="Degrees clockwise."),
    setting(
        "--mask",
        type=MASKS,
        default="",
        help="Areas to blank, parted by ';': left,top,width,height or x,y,x,y,... from 0 to 1.",
    ),
    capture_options,
    live_options,
)
model_options = group(
    setting("--detector", type=FILE, help="Your own YOLOX or YOLOv8-layout ONNX model."),
    setting("--embedder", type=FILE, help="Your own re-identification ONNX model, such as OSNet."),
    setting("--cues", type=Parsed("cues", parse_choice), default=",".join(DEFAULT)),
    setting("--suppress-background", is_flag=True, help="Let only the foreground vote in STHOG."),
)
attribute_options = group(
    setting("--attributes", type=Parsed("names", _parse_attributes), default="", help="activity, posture or both."),
    setting("--activity-model", type=FILE, help="From `sthog train activity`."),
    setting("--posture-model", type=FILE, help="From `sthog train posture`."),
)
agent_options = group(
    setting("--camera", type=NAME, required=True, help="This camera's name."),
    source_options,
    broker_options,
    model_options,
    attribute_options,
    setting(
        "--state",
        type=OUTPUT,
        help="The folder for the outbox.  [default: the camera's own, under ~/.local/state/sthog]",
    ),
    setting("--outbox-mb", type=click.IntRange(1, 4096), default=64),
    setting("--retention", type=duration(), default="1h", help="How long a description may wait in the outbox."),
)


def source_ca_from(options: Mapping[str, Any]) -> Path | None:
    path: Path | None = credential(options, "source_ca", "source-ca.pem")
    with checking("--source-ca"):
        if path:
            read_certificates(path)
    return path


def source_from(options: Mapping[str, Any]) -> tuple[Address, View, Capture]:
    address, ca = Address("", "", ""), source_ca_from(options)
    with checking("--source"):
        password_file = credential(options, "source_password_file", "source-password")
        if options["source"] is not None:
            password = password_file and read_secret(password_file)
            address = Address.parse(options["source"], options["source_user"], password, ca)
    camera = (
        address,
        View(options["rotate"], options["mask"]),
        Capture(options["size"], options["fps"], options["view"]),
    )
    with checking("--view"):
        check_view(*camera)
    return camera


def models_from(options: Mapping[str, Any]) -> tuple[Detector, Describer]:
    """On a fault it gives None for the model, and `check_all` will stop the command."""
    detector: Any = None
    describer: Any = None
    with checking("--detector"):
        detector = load_detector(options["detector"])
    with checking("--embedder"):
        describer = Describer(
            options["cues"] or DEFAULT, options["embedder"], suppress_background=options["suppress_background"]
        )
    return detector, describer


def agent_maker(options: Mapping[str, Any]) -> Callable[[], Agent]:
    """The agents that it makes share one copy of each model."""
    models, attributes = models_from(options), None
    for name in NAMES:
        with checking(f"--{name}-model"):
            if options[f"{name}_model"] and name not in (options["attributes"] or ()):
                raise UserError(f"has no effect unless --attributes holds {name}")
    with checking("--attributes"):
        if options["attributes"]:
            attributes = Attributes(options["attributes"], options["activity_model"], options["posture_model"])
    return lambda: Agent(*models, attributes)
