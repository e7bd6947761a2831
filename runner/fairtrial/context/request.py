"""Reads a request to a model, in Anthropic's, OpenAI's or Google's format."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fairtrial.agents.events import Fields, encodable

_MESSAGES = ("system", "instructions", "systemInstruction", "messages", "input", "contents")
_SETTINGS = (
    *("max_tokens", "max_output_tokens", "temperature", "thinking", "output_config"),
    *("reasoning", "reasoning_effort", "text", "service_tier", "generationConfig"),
)
_MODEL_IN_PATH = re.compile(r"/models/([^/:?]+)")
_DEEPEST = 8


@dataclass(frozen=True)
class ModelRequest:
    model: str
    text: str
    """Of the system prompt and the messages."""
    tools: dict[str, str]
    """Each tool's definition as JSON, by its name."""
    settings: str
    """Its effort and limits, as JSON."""


def first_request(requests: Iterable[tuple[str, bytes]], prompt: str) -> ModelRequest | None:
    """Return the first request that sets to work on the prompt. One for a title has no tools."""
    parsed = (_parse(path, Fields.parse(body)) for path, body in requests)
    return next((each for each in parsed if each.tools and prompt in each.text), None)


def _parse(path: str, body: Fields) -> ModelRequest:
    in_path = _MODEL_IN_PATH.search(path)
    offered = [*body.each("tools"), *(t for item in body.each("input") for t in item.each("tools"))]
    return ModelRequest(
        model=body.text("model") or (in_path[1] if in_path else ""),
        text="\n".join(text for key in _MESSAGES for text in _texts(body.raw.get(key))),
        tools=dict(_tools(offered)),
        settings=json.dumps({key: body.raw[key] for key in _SETTINGS if key in body.raw}),
    )


def _texts(value: object, depth: int = _DEEPEST) -> Iterator[str]:
    if isinstance(value, str):
        yield encodable(value)
    elif isinstance(value, list) and depth:
        for item in value:
            yield from _texts(item, depth - 1)
    elif isinstance(value, dict) and depth:
        for key in ("text", "content", "parts"):
            yield from _texts(value.get(key), depth - 1)


def _tools(offered: Iterable[Fields]) -> Iterator[tuple[str, str]]:
    """Yield the tools that the model is shown, which are not those that it has to search for."""
    for group in offered:
        for tool in group.each("functionDeclarations") or group.each("tools") or [group]:
            name = tool.text("name") or tool["function"].text("name") or tool.text("type")
            if name and not tool.flag("defer_loading"):
                yield name, json.dumps(tool.raw, separators=(",", ":"))
