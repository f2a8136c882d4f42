"""One job's exchange with a model. It reports the calls that the model wants, and runs none of them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from shiproom.llm.providers.client import ModelClient
from shiproom.llm.providers.failures import FailureKind
from shiproom.llm.providers.hooks import ModelHooks
from shiproom.llm.providers.usage import Usage

# Part of every key, so that entries in another format are never found.
JOURNAL_FORMAT = 1
LONG_TEXT = 1000
RESPONSE = TypeAdapter(ModelResponse)
FAULTS = {
    "length": FailureKind.CUT_OFF,
    "content_filter": FailureKind.BLOCKED,
    "error": FailureKind.MALFORMED,
}


@dataclass(frozen=True)
class ToolOffer:
    """A function that the model may ask for."""

    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ModelReply:
    """A reply with a fault has neither calls nor text: half a reply must not be acted on."""

    usage: Usage
    replayed: bool
    fault: FailureKind | None = None
    calls: tuple[ToolCall, ...] = ()
    text: str = ""


class Conversation:
    def __init__(
        self,
        line: ModelClient,
        host: ModelHooks,
        system: str,
        prompt: str,
        offers: Sequence[ToolOffer],
        basis: str,
    ) -> None:
        """`basis` names what the tools look at. Replies given about anything else are never replayed."""
        self._line = line
        self._host = host
        self._messages: list[ModelMessage] = []
        self._unsent: list[ModelRequestPart] = [SystemPromptPart(system), UserPromptPart(prompt)]
        self._parameters = ModelRequestParameters(
            function_tools=[
                ToolDefinition(
                    name=o.name, description=o.description, parameters_json_schema=o.schema, strict=False
                )
                for o in offers
            ]
        )
        self._key = _chained(JOURNAL_FORMAT, basis, str(line.spec), system, prompt, [o.name for o in offers])

    def tell(self, text: str) -> None:
        self._unsent.append(UserPromptPart(text))

    def give_result(self, call: ToolCall, text: str) -> None:
        self._unsent.append(ToolReturnPart(call.name, text, call.id))
        # The first line holds the outcome. The rest can hold timings, which differ on every run.
        self._key = _chained(self._key, text.partition("\n")[0])

    def shorten(self, past: int, to: int, note: str) -> None:
        """Once the exchange is `past` characters long, put `note` in place of its oldest long texts.

        Much goes at once, since every such change costs the provider's cache of what follows it.
        """
        parts = [part for message in self._messages for part in message.parts]
        results = [part for part in parts if isinstance(part, ToolReturnPart)]
        calls = [part for part in parts if isinstance(part, ToolCallPart)]
        size = sum(len(str(part.content)) for part in results) + sum(len(str(part.args)) for part in calls)
        if size <= past:
            return
        for result in results:
            if size > to and len(text := str(result.content)) > LONG_TEXT:
                result.content = f"{text.partition(chr(10))[0][:200]}\n{note}"
                size -= len(text) - len(result.content)
        for call in calls[:-1]:
            if size > to and (before := len(str(call.args))) > LONG_TEXT:
                given = call.args_as_dict().items()
                call.args = {name: note if len(str(value)) > LONG_TEXT else value for name, value in given}
                size -= before - len(str(call.args))

    def next_reply(self) -> ModelReply:
        messages = [*self._messages, ModelRequest(list(self._unsent))]
        entry = self._host.recall(self._key)
        response = _parsed(entry)
        replayed = response is not None
        if response is None:
            response = self._line.request(messages, self._parameters)
            entry = RESPONSE.dump_json(response).decode()
        usage, fault = self._line.usage_of(messages, response), _fault_of(response)
        # A blocked reply ends the job. Replaying it would end every later attempt too.
        if entry and not replayed and fault is not FailureKind.BLOCKED:
            self._host.remember(self._key, entry)
        self._key = _chained(self._key, entry)
        if fault:
            return ModelReply(usage, replayed, fault)
        self._messages, self._unsent = [*messages, response], []
        calls = [
            ToolCall(part.tool_call_id, part.tool_name, part.args_as_dict()) for part in response.tool_calls
        ]
        return ModelReply(usage, replayed, None, tuple(calls), response.text or "")


def _parsed(entry: str | None) -> ModelResponse | None:
    try:
        return RESPONSE.validate_json(entry) if entry else None
    except ValidationError:
        # Written by another release of the SDK. Asking again costs tokens, and nothing else.
        return None


def _fault_of(response: ModelResponse) -> FailureKind | None:
    empty = not response.tool_calls and not (response.text or "").strip()
    return FAULTS.get(response.finish_reason or "", FailureKind.MALFORMED if empty else None)


def _chained(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
