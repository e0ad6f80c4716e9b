"""The matcher's and the cameras' health as Prometheus metrics."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sthog.matcher.daemon import MatcherService

Family = type[GaugeMetricFamily] | type[CounterMetricFamily]
OF_SITE: dict[str, tuple[Family, str]] = {
    "sightings": (GaugeMetricFamily, "Descriptions in the gallery"),
    "people_present": (GaugeMetricFamily, "People seen and not yet gone"),
    "packets_stored": (CounterMetricFamily, "Packets acknowledged as stored"),
    "packets_refused": (CounterMetricFamily, "Packets refused for good"),
    "packets_late": (CounterMetricFamily, "Packets decided out of capture order"),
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


class SiteMetrics(Collector):
    def __init__(self, service: MatcherService) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        health, cameras = self._service.health, list(self._service.roster.cameras.values())
        yield GaugeMetricFamily("sthog_matcher_ok", "1 if the matcher reports no problem", health.state == "ok")
        for name, (family, meaning) in OF_SITE.items():
            yield family(f"sthog_{name}", meaning, getattr(health, name))
        up = GaugeMetricFamily(
            "sthog_camera_up", "1 if the agent is online and its source gives frames", labels=["camera"]
        )
        for camera in cameras:
            up.add_metric(
                [camera.name], camera.status == "online" and bool(camera.health and camera.health.source == "up")
            )
        yield up
        for name, (family, meaning) in OF_CAMERA.items():
            metric = family(f"sthog_camera_{name}", meaning, labels=["camera"])
            for camera in cameras:
                if camera.status == "online" and (value := getattr(camera.health, name, None)) is not None:
                    metric.add_metric([camera.name], value)
            yield metric
