"""`/health` and Prometheus `/metrics` for one worker."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from shiproom.bot.service import Service
from shiproom.errors import ShiproomError
from shiproom.state import events, findings, jobs, outbox, spending


def problems(service: Service) -> dict[str, str]:
    found = {f"chat, {agent}": problem for agent, problem in service.router.links.items()}
    found |= {**service.troubles, "posting": service.bench.postman.problem}
    try:
        with service.bench.database.reading() as db:
            events.latest_seq(db)
    except ShiproomError as error:
        found["database"] = str(error)
    return {part: problem for part, problem in found.items() if problem}


class Figures(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "shiproom_problems", "Parts that are not working", len(problems(self._service))
        )
        with self._service.bench.database.reading() as db:
            pending = jobs.pending(db)
            yield GaugeMetricFamily("shiproom_posts_waiting", "Posts not yet sent", outbox.count_waiting(db))
            yield GaugeMetricFamily("shiproom_jobs_pending", "Jobs queued or running", len(pending))
            yield GaugeMetricFamily(
                "shiproom_jobs_put_off", "Jobs to be retried", sum(bool(j.note) for j in pending)
            )
            tokens = {spent.agent: spent.tokens for spent in spending.by_agent(db)}
            yield _labelled(GaugeMetricFamily, "shiproom_findings", "state", findings.counts(db))
            yield _labelled(CounterMetricFamily, "shiproom_events", "event", events.counts(db))
            yield _labelled(CounterMetricFamily, "shiproom_tokens", "agent", tokens)


def _labelled(
    family: type[GaugeMetricFamily | CounterMetricFamily], name: str, label: str, values: dict[str, int]
) -> Metric:
    metric = family(name, f"By {label}", labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric


@contextmanager
def serving_health(service: Service, host: str, port: int) -> Iterator[str]:
    """Gives the address that it listens on."""
    registry = CollectorRegistry()
    registry.register(Figures(service))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path == "/metrics":
                self._answer(200, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif self.path == "/health":
                found = problems(service)
                body = json.dumps({"status": "failed" if found else "passed", "problems": found})
                self._answer(503 if found else 200, "application/json", body.encode())
            else:
                self._answer(404, "text/plain", b"Try /health or /metrics.\n")

        def _answer(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """A probe every few seconds is not news."""

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise ShiproomError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --health."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
        try:
            yield f"http://{host}:{server.server_address[1]}"
        finally:
            server.shutdown()
