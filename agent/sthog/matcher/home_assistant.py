"""Home Assistant's MQTT discovery: one device for each camera and one for the site."""

import hashlib
import re
from typing import Any, get_args

from sthog import __version__
from sthog.wire.events import EventType, PersonEventType
from sthog.wire.shapes import Line, Shapes
from sthog.wire.topics import Topics

PREFIX = "homeassistant"
BIRTH_TOPIC = f"{PREFIX}/status"


def _identifier(*names: str) -> str:
    """Ids allow only ASCII, so a digest keeps apart the names that would otherwise come out alike."""
    plain = re.sub(r"[^a-z0-9]+", "_", "_".join(names).lower()).strip("_")
    return f"sthog_{plain}_{hashlib.sha256('/'.join(names).encode()).hexdigest()[:6]}"


def _online(status_topic: str) -> dict[str, str]:
    return {"topic": status_topic, "value_template": "{{ 'online' if value == 'online' else 'offline' }}"}


def _device(topics: Topics, camera: str | None, components: dict[str, dict[str, Any]]) -> tuple[str, dict[str, Any]]:
    """Its entities are available only while news of them can come, so that no old value passes for a current one."""
    names = (topics.site, camera) if camera else (topics.site,)
    identifier = _identifier(*names)
    fresh = {
        "topic": topics.matcher("health"),
        "value_template": "{{ 'offline' if value_json.get('stale_since') else 'online' }}",
    }
    own = [_online(topics.camera(camera, "status"))] if camera else []
    return f"{PREFIX}/device/{identifier}/config", {
        "device": {"identifiers": [identifier], "name": f"sthog {names[-1]}"},
        "origin": {"name": "sthog", "sw_version": __version__},
        "availability": [_online(topics.matcher("status")), fresh, *own],
        "availability_mode": "all",
        "qos": 1,
        "components": {key: {"unique_id": f"{identifier}_{key}", **component} for key, component in components.items()},
    }


def _count(topics: Topics, name: str, value: str, state_class: str) -> dict[str, Any]:
    return {
        "platform": "sensor",
        "name": name,
        "state_topic": topics.matcher("counts"),
        "value_template": f"{{{{ value_json{value} }}}}",
        "state_class": state_class,
    }


def _shape_components(topics: Topics, shapes: Shapes) -> dict[str, dict[str, Any]]:
    """Topics, ids and templates hold a shape's key, and only the entity's name holds its name."""
    components = {}
    for shape in shapes:
        if isinstance(shape, Line):
            for way in ("in", "out"):
                value = f".lines['{shape.key}']['{way}']"
                components[f"{shape.key}_{way}"] = _count(topics, f"{shape.name} {way}", value, "total_increasing")
        else:
            value = f".zones['{shape.key}'].occupancy"
            components[shape.key] = _count(topics, f"{shape.name} occupancy", value, "measurement")
    return components


def site_device(topics: Topics, shapes: Shapes = ()) -> tuple[str, dict[str, Any]]:
    present = {
        "platform": "sensor",
        "name": "People present",
        "state_topic": topics.matcher("health"),
        "value_template": "{{ value_json.people_present }}",
        "state_class": "measurement",
    }
    health = {
        "platform": "sensor",
        "name": "Health",
        "state_topic": topics.matcher("health"),
        "value_template": "{{ value_json.state }}",
        "json_attributes_topic": topics.matcher("health"),
        "entity_category": "diagnostic",
        "availability": [_online(topics.matcher("status"))],  # it says why the others are unavailable
    }
    components: dict[str, dict[str, Any]] = {"present": present, "health": health}
    if any(isinstance(shape, Line) and shape.entrance for shape in shapes):
        components["occupancy"] = _count(topics, "Occupancy", ".occupancy", "measurement")
    return _device(topics, None, components)


def camera_device(topics: Topics, camera: str, shapes: Shapes = ()) -> tuple[str, dict[str, Any]]:
    def reading(platform: str, name: str, template: str, **more: str) -> dict[str, str]:
        topic = topics.camera(camera, "health")
        return {
            "platform": platform,
            "name": name,
            "state_topic": topic,
            "value_template": f"{{{{ {template} }}}}",
            **more,
        }

    components: dict[str, dict[str, Any]] = {
        "people": reading("sensor", "People", "value_json.people", state_class="measurement"),
        "occupancy": reading(
            "binary_sensor", "Occupancy", "'ON' if value_json.people else 'OFF'", device_class="occupancy"
        ),
        "health": reading(
            "sensor",
            "Health",
            "value_json.state",
            json_attributes_topic=topics.camera(camera, "health"),
            entity_category="diagnostic",
        ),
        "person": {
            "platform": "event",
            "name": "Person",
            "state_topic": topics.camera(camera, "event"),
            "event_types": list(get_args(EventType if shapes else PersonEventType)),
        },
        **_shape_components(topics, shapes),
    }
    return _device(topics, camera, components)
