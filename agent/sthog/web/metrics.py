"""The matcher's and the cameras' health as Prometheus metrics."""

from collections.abc import Callable, Iterator
from operator import attrgetter

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sthog.matcher.daemon import MatcherService
from sthog.matcher.roster import CameraState
from sthog.wire.replies import Counts

Family = type[GaugeMetricFamily] | type[CounterMetricFamily]
Reading = Callable[[CameraState], float | None]
OF_SITE: dict[str, tuple[Family, str]] = {
    "sightings": (GaugeMetricFamily, "Descriptions in the gallery"),
    "people_present": (GaugeMetricFamily, "People seen and not yet gone"),
    "packets_stored": (CounterMetricFamily, "Packets acknowledged as stored"),
    "packets_refused": (CounterMetricFamily, "Packets refused for good"),
    "packets_late": (CounterMetricFamily, "Packets decided out of capture order"),
    "messages_ignored": (CounterMetricFamily, "Status, health and claim messages that could not be used"),
}
OF_CAMERA: dict[str, tuple[Family, str]] = {
    "fps": (GaugeMetricFamily, "Frames a second that the agent takes"),
    "people": (GaugeMetricFamily, "People in view"),
    "outbox_depth": (GaugeMetricFamily, "Packets not yet acknowledged"),
    "temperature_c": (GaugeMetricFamily, "The box's temperature in Celsius"),
    "certificate_days": (GaugeMetricFamily, "Days until a certificate expires"),
    "packets_dropped": (CounterMetricFamily, "Packets that the outbox let go undelivered"),
    "source_faults": (CounterMetricFamily, "Damaged frames and failed connections"),
}


OF_EVERY_CAMERA: dict[str, tuple[Family, str, Reading]] = {
    "up": (
        GaugeMetricFamily,
        "1 if the agent is heard and its source gives frames",
        lambda camera: getattr(camera.own_health, "source", None) == "up",
    ),
    "ok": (
        GaugeMetricFamily,
        "1 if the agent is heard and reports no problem",
        lambda camera: getattr(camera.own_health, "state", None) == "ok",
    ),
    "last_heard_seconds": (
        GaugeMetricFamily,
        "The Unix time of the agent's last health",
        lambda camera: camera.last_heard.timestamp() if camera.last_heard else None,
    ),
}


class SiteMetrics(Collector):
    def __init__(self, service: MatcherService) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        health, cameras = self._service.health, list(self._service.roster.cameras.values())
        yield GaugeMetricFamily("sthog_matcher_ok", "1 if the matcher reports no problem", health.state == "ok")
        for name, (family, meaning) in OF_SITE.items():
            yield family(f"sthog_{name}", meaning, getattr(health, name))
        for name, (family, meaning, read) in OF_EVERY_CAMERA.items():
            yield _by_camera(family(f"sthog_camera_{name}", meaning, labels=["camera"]), cameras, read)
        speaking = [camera for camera in cameras if camera.own_health]
        for name, (family, meaning) in OF_CAMERA.items():
            metric = family(f"sthog_camera_{name}", meaning, labels=["camera"])
            yield _by_camera(metric, speaking, attrgetter(f"health.{name}"))
        yield from (metric for metric in _of_shapes(self._service.counter.current) if metric.samples)


def _of_shapes(counts: Counts) -> Iterator[Metric]:
    yield GaugeMetricFamily("sthog_occupancy", "People on the site, by its entrances", counts.occupancy)
    crossings = CounterMetricFamily("sthog_line_crossings", "Of a line", labels=["camera", "line", "direction"])
    for line in counts.lines.values():
        crossings.add_metric([line.camera, line.name, "in"], line.inward)
        crossings.add_metric([line.camera, line.name, "out"], line.outward)
    inside = GaugeMetricFamily("sthog_zone_occupancy", "People in a zone", labels=["camera", "zone"])
    loitering = CounterMetricFamily(
        "sthog_zone_loitering", "Stays that outlasted its `loiter`", labels=["camera", "zone"]
    )
    for zone in counts.zones.values():
        loitering.add_metric([zone.camera, zone.name], zone.loitering)
        if zone.occupancy is not None:
            inside.add_metric([zone.camera, zone.name], zone.occupancy)
    yield from (crossings, inside, loitering)


def _by_camera(metric: GaugeMetricFamily | CounterMetricFamily, cameras: list[CameraState], read: Reading) -> Metric:
    for camera in cameras:
        if (value := read(camera)) is not None:
            metric.add_metric([camera.name], value)
    return metric


def metric_routes(service: MatcherService) -> APIRouter:
    api, registry = APIRouter(), CollectorRegistry()
    registry.register(SiteMetrics(service))

    @api.get("/metrics", response_class=Response)
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return api
