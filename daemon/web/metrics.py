"""Prometheus metrics."""

from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10)
_TOTALS = {
    "sessions": "Sessions in the store.",
    "tool_calls": "Tool calls in those sessions.",
    "failed_calls": "Those of the calls that failed.",
    "unreflected": "Sessions with events that wait for the Reflector.",
}


class Metrics:
    """One server's metrics."""

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "sleeptime_request_seconds",
            "Time taken to answer HTTP requests.",
            ["route", "status"],
            registry=self._registry,
            buckets=_BUCKETS,
        )

    def observe(self, route: str, status: int, seconds: float) -> None:
        """Count a request. `route` must be ours, or callers could make labels without end."""
        self._requests.labels(route, status).observe(seconds)

    def exposition(self, gauges: dict[str, Any]) -> bytes:
        """The page to scrape, given the result of the `gauges` operation."""
        now = CollectorRegistry()

        def gauge(name: str, help: str, *labels: str) -> Gauge:
            return Gauge(f"sleeptime_{name}", help, labels, registry=now)

        for name, help in _TOTALS.items():
            gauge(name, help).set(gauges["totals"][name])
        gauge("spooled_files", "Files that wait to be stored.").set(gauges["spooled"])
        bullets = gauge("bullets", "Bullets in the playbook.", "status")
        for status, count in gauges["bullets"].items():
            bullets.labels(status).set(count)
        # Prometheus keeps the label `job` for itself.
        succeeded = gauge("job_success_timestamp_seconds", "A job's last success.", "name")
        failing = gauge("job_failing", "1 if a job's last run failed or waits.", "name")
        for job, moment in gauges["succeeded"].items():
            succeeded.labels(job).set(moment)
            failing.labels(job).set(job in gauges["failing"])
        return generate_latest(self._registry) + generate_latest(now)
