"""A judge on any server that speaks OpenAI's Chat Completions, such as Ollama."""

import base64
import os
import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from skilljudge.judges.answer import read_answer, with_thinking_opened
from skilljudge.judges.backends.sdk import DEFAULT_TIMEOUT_SECONDS, OPENAI_API, SdkJudge
from skilljudge.judges.faults import JudgeFault
from skilljudge.judges.question import Image
from skilljudge.judges.request import JudgeRequest
from skilljudge.judges.vote import Vote

DEFAULT_MODEL = "gpt-6.2-sol"
_FORMATS = ("json_schema", "json_object", None)
"""The response formats, strictest first. The prompt describes the answer too, so any of them will do."""
_FORMAT_PARAMETER = re.compile(
    r"response[_ ]?(format|schema)|json[_ ]?(schema|object|mode)|structured[_ ]output", re.IGNORECASE
)


class OpenAIJudge(SdkJudge):
    """A judge that asks a model through the openai SDK, which must be installed.

    Args:
        model: The model's name on the server.
        client: Your own SDK client, sync or async. By default `OPENAI_API_KEY` and `OPENAI_BASE_URL` set one up.
        timeout: The seconds to wait for each answer.
    """

    backend = "openai"
    key_fix = "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
    context_tokens = 128_000

    def __init__(
        self, model: str = DEFAULT_MODEL, *, client: Any = None, timeout: float = DEFAULT_TIMEOUT_SECONDS
    ) -> None:
        super().__init__(model, client, os.environ.get("OPENAI_BASE_URL") or OPENAI_API, timeout)
        self.identity = self.name
        self._first_format = 0

    def wire_form(self, request: JudgeRequest) -> dict[str, Any]:
        has_images = any(isinstance(part, Image) for part in request.exhibits)
        content = [_part(part) for part in (*request.exhibits, request.closing)] if has_images else request.text
        schema = {"name": "vote", "strict": True, "schema": request.schema}
        return {
            "model": self.model,
            "messages": [{"role": "system", "content": request.system}, {"role": "user", "content": content}],
            "response_format": {"type": "json_schema", "json_schema": schema},
        }

    async def vote(self, request: JudgeRequest, n: int) -> Sequence[Vote]:
        return [self.checked(_vote(await self._complete(request), request), request) for _ in range(n)]

    async def _complete(self, request: JudgeRequest) -> Any:
        """Ask in the strictest response format that the server takes, and remember which that is."""
        body = self.wire_form(request)
        index = self._first_format
        while True:
            if _FORMATS[index] is None:
                del body["response_format"]
            elif index:
                body["response_format"] = {"type": _FORMATS[index]}
            try:
                completion = await self._ask(lambda client: client.chat.completions.create(**body))
            except JudgeFault as fault:
                names_the_format = _FORMAT_PARAMETER.search(fault.raw or "")
                is_refused = names_the_format and fault.cause in ("bad_request", "server_error")
                if not is_refused or _FORMATS[index] is None:
                    raise
                index += 1
            else:
                self._first_format = max(self._first_format, index)
                return completion

    def _sdk(self) -> ModuleType:
        try:
            import openai
        except ImportError as error:
            raise JudgeFault(
                "missing_package", "This judge needs the openai package: pip install openai", fatal=True
            ) from error
        return openai

    def _new_client(self) -> Any:
        sdk, key = self._sdk(), os.environ.get("OPENAI_API_KEY", "").strip()
        if not key and self.endpoint == OPENAI_API:
            raise JudgeFault("no_credentials", f"The judge has no credentials. {self.key_fix}", fatal=True)
        if not (key.isascii() and key.isprintable()):  # The HTTP library's own complaint would quote the key.
            raise JudgeFault("bad_credentials", "OPENAI_API_KEY holds a stray character. Set it again.", fatal=True)
        return sdk.OpenAI(api_key=key or "none")  # The SDK insists on a key, which local servers ignore.


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    url = f"data:{part.media_type};base64,{base64.b64encode(part.data).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _vote(completion: Any, request: JudgeRequest) -> Vote:
    if not getattr(completion, "choices", None) or not completion.choices[0].message:
        raise JudgeFault.from_non_api_response(completion)
    choice = completion.choices[0]
    text = _text_of(choice.message.content)
    if choice.message.refusal or choice.finish_reason == "content_filter":
        vote = Vote.error("refusal", "The judge's model refused to answer.", choice.message.refusal or text)
    elif choice.finish_reason == "length":
        vote = Vote.error("cut_off", "The judge's answer was cut off at its token limit.", text)
    elif choice.finish_reason != "stop":
        vote = Vote.error("unexpected_stop", f"The judge stopped on {choice.finish_reason!r}.", text)
    else:
        vote = read_answer([with_thinking_opened(text, request)], request)
    usage = _usage_fields(completion.usage.to_dict(warnings=False)) if completion.usage else {}
    return vote.model_copy(update={"model": completion.model, **usage})


def _text_of(content: object) -> str:
    """The answer in a message's content. That may be a list of parts, of which some are thinking."""
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "output_text") and not content.get("thought")
        return _text_of(content.get("text") if is_text else content.get("refusal"))
    return content if isinstance(content, str) else ""


def _usage_fields(usage: dict[str, Any]) -> dict[str, Any]:
    details = usage.get("prompt_tokens_details") or {}
    sent, received = usage.get("prompt_tokens"), usage.get("completion_tokens")
    read = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")  # The second is DeepSeek's.
    if sent is not None and read and read > sent:  # This server leaves cached tokens out of its count.
        sent += read
    if sent is not None and (total := usage.get("total_tokens")):
        received = max(received or 0, total - sent)  # Gemini counts thinking only in the total.
    return {
        "input_tokens": sent,
        "cache_write_tokens": details.get("cache_write_tokens") or None,
        "cache_read_tokens": read or None,
        "output_tokens": received,
        "cost_usd": _reported_cost(usage),
    }


def _reported_cost(usage: dict[str, Any]) -> float | None:
    """OpenRouter's figure. With the user's own provider key it is only a fee, and the provider bills the rest."""
    amounts: list[Any] = [usage.get("cost")]
    if usage.get("is_byok"):
        amounts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return float(sum(amounts)) if all(isinstance(each, int | float) and each >= 0 for each in amounts) else None
