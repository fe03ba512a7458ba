"""The daemon's status in Prometheus's text format."""

from collections.abc import Iterator

from msgspec.structs import asdict
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.responses import Response

from stroke_eit.edge.daemon.status import Status


def exposition(status: Status) -> Response:
    return Response(generate_latest(_Metrics(status)), media_type=CONTENT_TYPE_LATEST)


class _Metrics(Collector):
    def __init__(self, status: Status) -> None:
        self.status = status

    def collect(self) -> Iterator[Metric]:
        status = self.status
        for name, count in asdict(status.counters).items():
            yield CounterMetricFamily(
                f"stroke_eit_{name}", f"{name.replace('_', ' ')} since the start", count
            )
        gauges: list[tuple[str, str, float]] = [
            ("connected", "whether the front end's port is open", status.connected),
            ("flowing", "whether frames are arriving", status.flowing),
            ("alarm", "whether an alarm waits to be acknowledged", status.alarm is not None),
            ("problems", "how many problems /api/health lists", len(status.problems)),
        ]
        if status.latest:
            gauges.append(("latency_seconds", "from last frame to verdict", status.latest.latency_seconds))
        for name, meaning, value in gauges:
            yield GaugeMetricFamily(f"stroke_eit_{name}", meaning, value)
        probability = GaugeMetricFamily(
            "stroke_eit_probability", "of the current verdict", labels=["finding"]
        )
        for finding, value in ((status.verdict and status.verdict.probabilities) or {}).items():
            probability.add_metric([finding], value)
        yield probability
