"""Paid requests to one provider: budget first, a deadline on each, and bounded retries."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters

from shiproom.llm.providers.hooks import ModelHooks
from shiproom.llm.providers.retries import failure_of, handling_of, pause_before_retry
from shiproom.llm.providers.sdks import open_client, request_settings
from shiproom.llm.providers.spec import MODEL_NAME, ProviderSpec
from shiproom.llm.providers.usage import Usage

HEARTBEAT_SECONDS = 1.0
BYTES_PER_TOKEN = 4


class ModelClient:
    """Belongs to one thread. It connects at the first request, so a replay needs no key."""

    def __init__(
        self, spec: ProviderSpec, seconds: float, host: ModelHooks, labels: Mapping[str, object]
    ) -> None:
        self.spec = spec
        self._settings = request_settings(spec, seconds)
        self._host = host
        self._labels = {**labels, "provider": spec.name}
        self._cleanup = ExitStack()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._client: Model | None = None

    def close(self) -> None:
        self._cleanup.close()

    def request(self, messages: Sequence[ModelMessage], parameters: ModelRequestParameters) -> ModelResponse:
        client, attempt = self._connected(), 0
        while True:
            attempt += 1
            self._host.before_request(_estimate(messages))
            started = time.monotonic()
            result = self._runner.run(self._attempt(client, messages, parameters))
            event = {**self._labels, "attempt": attempt, "seconds": round(time.monotonic() - started, 3)}
            if isinstance(result, ModelResponse):
                self._account(self.usage_of(messages, result), event | {"finish": result.finish_reason})
                return result
            outcome = {"model": self.spec.model, "result": handling_of(result).kind.value}
            self._host.record("model.request", event | outcome)
            pause = pause_before_retry(result, attempt)
            if pause is None:
                # The SDK's error stays behind: it can quote the key or the prompt.
                raise failure_of(result, self.spec, datetime.now(UTC))
            self._wait(pause)

    def usage_of(self, messages: Sequence[ModelMessage], response: ModelResponse) -> Usage:
        name = response.model_name or ""
        model, counted = name if MODEL_NAME.fullmatch(name) else self.spec.model, response.usage
        if counted.input_tokens <= 0 or counted.output_tokens < 0:
            return Usage(self.spec.name, model, _estimate(messages), _estimate([response]), estimated=True)
        return Usage(
            self.spec.name,
            model,
            counted.input_tokens,
            counted.output_tokens,
            counted.cache_read_tokens,
            counted.cache_write_tokens,
        )

    def _account(self, usage: Usage, event: Mapping[str, object]) -> None:
        self._host.spent(usage)
        counts = {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens}
        self._host.record("model.request", {**event, "model": usage.model, "result": "answered", **counts})

    def _connected(self) -> Model:
        if self._client is None:
            client = self._client = open_client(self.spec)
            self._cleanup.enter_context(self._runner)
            self._runner.run(client.__aenter__())
            self._cleanup.callback(lambda: self._runner.run(client.__aexit__(None, None, None)))
        return self._client

    async def _attempt(
        self, client: Model, messages: Sequence[ModelMessage], parameters: ModelRequestParameters
    ) -> ModelResponse | Exception:
        """The provider's error is returned, so that only the host's own errors are raised."""

        async def ask() -> ModelResponse:
            response = await model_request(
                client, messages, model_settings=self._settings, model_request_parameters=parameters
            )
            # The SDK has no name for some endings, such as Gemini's OTHER. Only a known one is complete,
            # except from a local server, which may name none at all.
            if response.finish_reason is None and self.spec.name != "local":
                response.finish_reason = "error"
            # A reply with half a surrogate pair could be neither stored nor sent back.
            ModelMessagesTypeAdapter.dump_json([response])
            return response

        request = asyncio.ensure_future(ask())
        try:
            while not (await asyncio.wait([request], timeout=HEARTBEAT_SECONDS))[0]:
                self._host.heartbeat()
        except BaseException:
            request.cancel()
            with suppress(asyncio.CancelledError, Exception):
                await request
            raise
        error = request.exception()
        return error if isinstance(error, Exception) else request.result()

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self._host.heartbeat()
            time.sleep(min(left, HEARTBEAT_SECONDS))


def _estimate(messages: Sequence[ModelMessage]) -> int:
    return len(ModelMessagesTypeAdapter.dump_json(list(messages))) // BYTES_PER_TOKEN
