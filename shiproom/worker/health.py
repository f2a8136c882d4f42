"""`/health` and Prometheus `/metrics` for one worker."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection

from shiproom.errors import ShiproomError, Unavailable
from shiproom.guard import mask
from shiproom.state import events, findings, jobs, outbox, spending
from shiproom.worker.service import Service


class Health(Collector):
    """It answers before there is a worker, since a server that is down can keep one from starting."""

    def __init__(self) -> None:
        self.service: Service | None = None
        self.not_up = "starting"

    def report(self) -> dict[str, Any]:
        """A job that waits, for a quota or a remote, is listed. It is no fault of this worker's."""
        problems, waiting = self._problems(), []
        try:
            waiting = self._waiting()
        except Unavailable as error:
            problems["database"] = mask(str(error))
        return {"status": "failed" if problems else "passed", "problems": problems, "waiting": waiting}

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("shiproom_problems", "Parts not working", len(self.report()["problems"]))
        if self.service:
            with suppress(Unavailable), self.service.context.database.reading() as db:
                yield from _figures(db)

    def _problems(self) -> dict[str, str]:
        if self.service is None:
            return {"start": mask(self.not_up)}
        found = {f"chat, {agent}": problem for agent, problem in self.service.router.links.items()}
        found |= {**self.service.troubles, "posting": self.service.context.outbox_sender.problem}
        return {part: mask(problem) for part, problem in found.items() if problem}

    def _waiting(self) -> list[dict[str, str]]:
        if self.service is None:
            return []
        with self.service.context.database.reading() as db:
            put_off = [job for job in jobs.pending(db) if job.note]
        # A job's note can quote a repository, a server or a model, and anyone on the machine may ask here.
        return [
            {"job": job.kind, "finding": job.finding, "reason": ", ".join(job.failures)} for job in put_off
        ]


def _figures(db: Connection) -> Iterator[Metric]:
    pending = jobs.pending(db)
    yield GaugeMetricFamily("shiproom_posts_waiting", "Posts not yet sent", outbox.count_waiting(db))
    yield GaugeMetricFamily("shiproom_jobs_pending", "Jobs queued or running", len(pending))
    yield GaugeMetricFamily("shiproom_jobs_put_off", "Jobs to be retried", sum(bool(j.note) for j in pending))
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
def serving_health(health: Health, host: str, port: int) -> Iterator[str]:
    """Gives the address that it listens on."""
    registry = CollectorRegistry()
    registry.register(health)
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif path == "/health":
                report = health.report()
                self._answer(
                    503 if report["problems"] else 200, "application/json", json.dumps(report).encode()
                )
            else:
                self._answer(404, "text/plain", b"Try /health or /metrics.\n")

        def _answer(self, status: int, kind: str, body: bytes) -> None:
            with suppress(ConnectionError):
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
