"""An MCP server on stdio whose tools have fixed answers. It runs in the box, on any Python 3.

Its one argument is a JSON file with the tools by name, each as a `config.session.MockTool`.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

VIOLATED = "The call breaks this mock's `expect`:"
_TYPES: dict[str, tuple[type, ...]] = {"string": (str,), "number": (int, float)}
_TYPES.update(boolean=(bool,), array=(list,), object=(dict,))
_INPUT = r"\{input\.([^{}\s]+)\}"
_PLACEHOLDER = re.compile(
    rf"\{{\{{\s*(?:input\.([^{{}}\s]+)|file:((?:[^{{}}]|{_INPUT})+?))\s*\}}\}}"
)


def _at(arguments: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(arguments, list):
            arguments = {str(index): each for index, each in enumerate(arguments)}
        arguments = arguments.get(key) if isinstance(arguments, dict) else None
    return arguments


def _text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _fits(value: Any, wanted: dict[str, Any]) -> bool:
    if value is None:
        return False
    if "type" in wanted:
        return type(value) in _TYPES[wanted["type"]]
    if "pattern" in wanted:
        return bool(re.search(wanted["pattern"], _text(value)))
    return _text(value) in wanted["one_of"]


def answer(tool: dict[str, Any], arguments: Any) -> tuple[str, bool]:
    """Return a tool's reply to a call, and whether it is an error."""
    for path, wanted in tool["expect"].items():
        if not _fits(value := _at(arguments, path), wanted):
            return f"{VIOLATED} {path} is {json.dumps(value)}.", True

    def filled(found: re.Match[str]) -> str:
        if found[1]:
            return _text(_at(arguments, found[1]))
        name = re.sub(_INPUT, lambda inner: _text(_at(arguments, inner[1])), found[2])
        return str(tool["fixtures"][name])

    try:
        return _PLACEHOLDER.sub(filled, tool["body"]), tool["error"]
    except KeyError as error:
        return f"There is no such fixture: {error.args[0]}", True


def _reply(tools: dict[str, Any], method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "mock", "version": "1"}}
        return {"result": {"protocolVersion": params.get("protocolVersion"), **about}}
    if method == "tools/list":
        anything = {"inputSchema": {"type": "object", "additionalProperties": True}}
        listed = [{**anything, **tool["described"], "name": name} for name, tool in tools.items()]
        return {"result": {"tools": listed}}
    if method == "tools/call" and params.get("name") in tools:
        text, failed = answer(tools[params["name"]], params.get("arguments"))
        return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
    if method == "ping":
        return {"result": {}}
    return {"error": {"code": -32601, "message": "This mock does not offer that."}}


def main() -> None:
    tools = json.loads(Path(sys.argv[1]).read_bytes())
    for message in map(json.loads, filter(bytes.strip, sys.stdin.buffer)):
        if "id" in message and "method" in message:
            reply = _reply(tools, message["method"], message.get("params") or {})
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
