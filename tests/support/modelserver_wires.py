"""Each provider's wire format: how to read a request, and how to write a reply or an error."""

import json

INPUT_TOKENS, OUTPUT_TOKENS, THINKING_TOKENS = 1000, 100, 20
SIGNATURE = "c2lnbmVkLXRob3VnaHQ="


def text_of(content):
    if isinstance(content, str):
        return content
    return "".join(part.get("text", "") for part in content or ())


class Gemini:
    name = "gemini"

    def read(self, body):
        parts = [part for turn in body["contents"] if turn["role"] == "user" for part in turn["parts"]]
        results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        return {
            "system": text_of(body["systemInstruction"]["parts"]),
            "said": [part["text"] for part in parts if "text" in part],
            "results": [next(iter(result.values())) for result in results],
            "tools": [f["name"] for tool in body["tools"] for f in tool["functionDeclarations"]],
            "turn": sum(turn["role"] == "model" for turn in body["contents"]),
        }

    def reply(self, model, calls, text, finish):
        parts = [{"text": text}] if text else []
        for call_id, name, arguments in calls:
            call = {"id": call_id, "name": name, "args": arguments}
            parts.append({"functionCall": call, "thoughtSignature": SIGNATURE})
        reason = {"cut-off": "MAX_TOKENS", "blocked": "SAFETY", "other": "OTHER"}.get(finish, "STOP")
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
            "modelVersion": model,
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": OUTPUT_TOKENS - THINKING_TOKENS,
                "thoughtsTokenCount": THINKING_TOKENS,
                "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def error(self, kind, message, delay):
        status, name = {
            "rate-limit": (429, "RESOURCE_EXHAUSTED"),
            "quota": (429, "RESOURCE_EXHAUSTED"),
            "overloaded": (503, "UNAVAILABLE"),
            "auth": (403, "PERMISSION_DENIED"),
            "not-found": (404, "NOT_FOUND"),
        }[kind]
        period = "PerDay" if kind == "quota" else "PerMinute"
        details = [
            {
                "@type": "type.googleapis.com/google.rpc.QuotaFailure",
                "violations": [{"quotaId": f"GenerateRequests{period}PerProjectPerModel"}],
            },
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{delay}s"},
        ]
        error = {"code": status, "message": message, "status": name, "details": details * (status == 429)}
        return status, {"error": error}, {}


class Anthropic:
    name = "anthropic"

    def read(self, body):
        parts = [part for turn in body["messages"] if turn["role"] == "user" for part in turn["content"]]
        return {
            "system": text_of(body["system"]),
            "said": [part["text"] for part in parts if part["type"] == "text"],
            "results": [text_of(part["content"]) for part in parts if part["type"] == "tool_result"],
            "tools": [tool["name"] for tool in body["tools"]],
            "turn": sum(turn["role"] == "assistant" for turn in body["messages"]),
        }

    def reply(self, model, calls, text, finish):
        content = [{"type": "thinking", "thinking": "", "signature": SIGNATURE}] if calls else []
        content += [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": i, "name": name, "input": args} for i, name, args in calls]
        usual = "tool_use" if calls else "end_turn"
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content,
            "stop_reason": {"cut-off": "max_tokens", "blocked": "refusal"}.get(finish, usual),
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        }

    def error(self, kind, message, delay):
        status, name = {
            "rate-limit": (429, "rate_limit_error"),
            "quota": (402, "billing_error"),
            "overloaded": (529, "overloaded_error"),
            "auth": (401, "authentication_error"),
            "not-found": (404, "not_found_error"),
        }[kind]
        headers = {"retry-after": str(delay)} if kind == "rate-limit" else {}
        return status, {"type": "error", "error": {"type": name, "message": message}}, headers


class ChatCompletions:
    name = "chat-completions"

    def read(self, body):
        def said_by(*roles):
            return [text_of(turn.get("content")) for turn in body["messages"] if turn["role"] in roles]

        return {
            "system": "".join(said_by("system", "developer")),
            "said": said_by("user"),
            "results": said_by("tool"),
            "tools": [tool["function"]["name"] for tool in body["tools"]],
            "turn": len(said_by("assistant")),
        }

    def reply(self, model, calls, text, finish):
        message = {"role": "assistant", "content": text or None}
        if calls:
            message["tool_calls"] = [
                {"id": i, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for i, name, arguments in calls
            ]
        usual = "tool_calls" if calls else "stop"
        reason = {"cut-off": "length", "blocked": "content_filter"}.get(finish, usual)
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": reason}],
            "usage": {
                "prompt_tokens": INPUT_TOKENS,
                "completion_tokens": OUTPUT_TOKENS,
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }

    def error(self, kind, message, delay):
        status, code = {
            "rate-limit": (429, "rate_limit_exceeded"),
            "quota": (429, "insufficient_quota"),
            "overloaded": (503, "server_error"),
            "auth": (401, "invalid_api_key"),
            "not-found": (404, "model_not_found"),
        }[kind]
        headers = {"retry-after": str(delay)} if kind == "rate-limit" else {}
        return status, {"error": {"message": message, "type": code, "code": code}}, headers


class Responses(ChatCompletions):
    name = "responses"

    def read(self, body):
        items = body["input"]

        def said_by(*roles):
            return [text_of(item["content"]) for item in items if item.get("role") in roles]

        turns = {item["call_id"].split("_")[1] for item in items if item.get("type") == "function_call"}
        return {
            "system": "".join(said_by("system", "developer")),
            "said": said_by("user"),
            "results": [item["output"] for item in items if item.get("type") == "function_call_output"],
            "tools": [tool["name"] for tool in body["tools"]],
            "turn": len(turns) + len(said_by("assistant")),
        }

    def reply(self, model, calls, text, finish):
        output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}][
            : len(calls)
        ]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            output.append(
                {
                    "type": "message",
                    "id": "msg_1",
                    "role": "assistant",
                    "status": "completed",
                    "content": content,
                }
            )
        output += [
            {
                "type": "function_call",
                "id": f"fc_{i}",
                "call_id": i,
                "name": name,
                "arguments": json.dumps(args),
            }
            for i, name, args in calls
        ]
        reason = {"cut-off": "max_output_tokens", "blocked": "content_filter"}.get(finish)
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": {"reason": reason} if reason else None,
            "output": output,
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": THINKING_TOKENS},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }


WIRES = {
    ":generateContent": Gemini(),
    "/messages": Anthropic(),
    "/chat/completions": ChatCompletions(),
    "/responses": Responses(),
}
