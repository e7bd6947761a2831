"""Each provider's wire format, as far as the agent CLIs and the API judges need it."""

import base64
import itertools
import json
import re
import struct
import uuid
import zlib
from urllib.parse import unquote


def recognise(path, body):
    route = path.partition("?")[0]
    kinds = {
        "/messages": Messages,
        "/invoke-with-response-stream": Bedrock,
        "/invoke": Bedrock,
        "awPredict": Vertex,
        "/responses": Responses,
        "/chat/completions": Chat,
        "enerateContent": Gemini,
    }
    return next((kind(route, body) for end, kind in kinds.items() if route.endswith(end)), None)


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def named_events(events):
    return "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)


class Call:
    """One request to the model."""

    writes_cache = False

    def __init__(self, route, body):
        self.route = route
        self.body = body
        self.model = body.get("model")
        self.tools = [tool.get("function", tool).get("name") for tool in body.get("tools") or []]

    @property
    def turn(self):
        return 1 + sum(message["role"] == "assistant" for message in self.body["messages"])

    @property
    def usage(self):
        n = self.turn
        counts = {"input": 100 * n, "cache_read": 1000 * n, "output": 25 * n, "reasoning": 5 * n}
        return {**counts, "cache_write": 10 * n * self.writes_cache}

    @property
    def schema_tool(self):
        choice = self.body.get("tool_choice")
        forced = choice.get("function", choice).get("name") if isinstance(choice, dict) else None
        return "StructuredOutput" if "StructuredOutput" in self.tools else forced

    def error(self, status, kind, message):
        return {"type": "error", "error": {"type": kind, "code": kind, "message": message}}

    def answer(self, reply):
        text, calls, self.stop = reply.get("text", ""), [], reply.get("stop")
        commands = reply.get("shell", [])
        calls += map(self.shell, [commands] if isinstance(commands, str) else commands)
        calls += itertools.starmap(self.write, reply.get("write", {}).items())
        if "skill" in reply:
            calls.append(self.skill_tool(reply["skill"]) or self.skill(reply["skill"]))
        if "tool" in reply:
            calls.append(reply["tool"])
        if "json" in reply and self.schema_tool:
            calls.append((self.schema_tool, reply["json"]))
        elif "json" in reply:
            text += json.dumps(reply["json"])
        return self.render(text, calls, reply.get("model", self.model))

    def shell(self, command):
        return "bash", {"command": command}

    def write(self, path, content):
        return "write", {"path": path, "content": content}

    def skill(self, name):
        return "read", {"path": self.skill_file(name)}

    def skill_tool(self, name):
        """The call of the tool that Copilot CLI and OpenCode have for skills, if it is offered."""
        tools = json.dumps(self.body.get("tools"))
        key = "skill" if '"name": "read_bash"' in tools else "name"
        return ("skill", {key: name}) if '"name": "skill"' in tools else None

    def skill_file(self, name):
        """Where the request says that the skill lies. Codex abbreviates its folders as r0, r1…"""
        text = json.dumps(self.body)
        found = re.search(rf"[\w./-]*/{re.escape(name)}/SKILL\.md", text)
        root, _, rest = (found[0] if found else f"/not-offered/{name}").partition("/")
        folder = root and re.search(rf"`{root}` = `([^`]+)`", text)
        return f"{folder[1] if folder else root}/{rest}"


class Messages(Call):
    writes_cache = True

    @property
    def judge(self):
        formatted = self.body.get("output_config", {}).get("format") or "output_format" in self.body
        return bool(self.schema_tool or formatted)

    def shell(self, command):
        return super().shell(command) if "bash" in self.tools else ("Bash", {"command": command})

    def write(self, path, content):
        if "write" in self.tools:
            return super().write(path, content)
        return "Write", {"file_path": path, "content": content}

    def skill(self, name):
        return ("Skill", {"skill": name}) if "Skill" in self.tools else super().skill(name)

    def render(self, text, calls, model):
        blocks = [{"type": "text", "text": text}] if text else []
        blocks += [
            {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": arguments}
            for name, arguments in calls
        ]
        usage = {
            "input_tokens": self.usage["input"],
            "cache_read_input_tokens": self.usage["cache_read"],
            "cache_creation_input_tokens": self.usage["cache_write"],
        }
        if '"ttl": "1h"' in json.dumps(self.body):
            usage["cache_creation"] = {"ephemeral_1h_input_tokens": self.usage["cache_write"]}
        output = {
            "output_tokens": self.usage["output"],
            "output_tokens_details": {"thinking_tokens": self.usage["reasoning"]},
        }
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
        early = {"length": "max_tokens", "refusal": "refusal"}.get(self.stop)
        stop = {"stop_reason": early or ("tool_use" if calls else "end_turn")}
        if not self.body.get("stream"):
            return {**message, **stop, "content": blocks, "usage": {**usage, **output}}
        opening = {**message, "content": [], "usage": {**usage, "output_tokens": 1}}
        return self.stream(
            [
                {"type": "message_start", "message": opening},
                *(event for pair in enumerate(blocks) for event in self.block_events(*pair)),
                {"type": "message_delta", "delta": stop, "usage": output},
                {"type": "message_stop"},
            ]
        )

    def stream(self, events):
        return named_events(events)

    def block_events(self, index, block):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **empty}}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}


class Vertex(Messages):
    def __init__(self, route, body):
        super().__init__(route, body)
        self.model = route.rpartition("/")[2].rpartition(":")[0]


class Bedrock(Messages):
    def __init__(self, route, body):
        super().__init__(route, {**body, "stream": route.endswith("-stream")})
        self.model = unquote(route.split("/")[-2])

    def error(self, status, kind, message):
        return {"message": message}

    def stream(self, events):
        return b"".join(map(self.frame, events))

    def frame(self, event):
        """One message of AWS's binary event stream."""
        names = {
            ":event-type": "chunk",
            ":content-type": "application/json",
            ":message-type": "event",
        }
        headers = b"".join(
            bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
            for name, value in names.items()
        )
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()})
        frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload.encode()
        return frame + struct.pack(">I", zlib.crc32(frame))


class Responses(Call):
    @property
    def judge(self):
        return "format" in (self.body.get("text") or {})

    @property
    def turn(self):
        spoken = (
            item.get("role") == "assistant" or item.get("type", "").endswith("_call")
            for item in self.body["input"]
        )
        return 1 + sum(by_model for by_model, _ in itertools.groupby(spoken))

    def shell(self, command):
        return (
            super().shell(command) if "bash" in self.tools else ("exec_command", {"cmd": command})
        )

    def write(self, path, content):
        if "write" in self.tools:
            return super().write(path, content)
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"

    def skill(self, name):
        return self.shell(f"cat {self.skill_file(name)}")

    def render(self, text, calls, model):
        said = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": said}
        items = [message] if text else []
        for name, arguments in calls:
            namespace, _, name = name.rpartition(".")
            call = {"id": new_id("fc"), "call_id": new_id("call"), "name": name}
            call["status"] = "completed"
            call |= {"namespace": namespace} if namespace else {}
            if isinstance(arguments, str):
                items.append({**call, "type": "custom_tool_call", "input": arguments})
            else:
                items.append({**call, "type": "function_call", "arguments": json.dumps(arguments)})
        prompt = self.usage["input"] + self.usage["cache_read"]
        usage = {
            "input_tokens": prompt,
            "input_tokens_details": {"cached_tokens": self.usage["cache_read"]},
            "output_tokens": self.usage["output"],
            "output_tokens_details": {"reasoning_tokens": self.usage["reasoning"]},
            "total_tokens": prompt + self.usage["output"],
        }
        response = {"id": new_id("resp"), "model": model}
        done = {**response, "status": "completed", "output": items, "usage": usage}
        if self.stop:
            reason = "max_output_tokens" if self.stop == "length" else "content_filter"
            done |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return named_events(
            [
                {"type": "response.created", "response": response},
                *(event for pair in enumerate(items) for event in self.item_events(*pair)),
                {"type": f"response.{done['status']}", "response": done},
            ]
        )

    def item_events(self, index, item):
        opening = {**item, "content": []} if "content" in item else item
        yield {"type": "response.output_item.added", "output_index": index, "item": opening}
        for part in item.get("content", []):
            place = {"item_id": item["id"], "output_index": index, "content_index": 0}
            empty = {**part, "text": ""}
            yield {"type": "response.content_part.added", **place, "part": empty}
            yield {"type": "response.output_text.delta", **place, "delta": part["text"]}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}


class Chat(Call):
    @property
    def judge(self):
        return bool(self.schema_tool or self.body.get("response_format"))

    def render(self, text, calls, model):
        message = {"role": "assistant", "content": text}
        for index, (name, arguments) in enumerate(calls):
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": index, "id": new_id("call"), "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        usage = {
            "prompt_tokens": self.usage["input"] + self.usage["cache_read"],
            "prompt_tokens_details": {"cached_tokens": self.usage["cache_read"]},
            "completion_tokens": self.usage["output"],
            "completion_tokens_details": {"reasoning_tokens": self.usage["reasoning"]},
        }
        usage["total_tokens"] = usage["prompt_tokens"] + usage["completion_tokens"]
        if self.stop == "refusal":
            message |= {"content": None, "refusal": text}
        streamed = self.body.get("stream")
        usual = "tool_calls" if calls else "stop"
        choice = {
            "index": 0,
            "delta" if streamed else "message": message,
            "finish_reason": "length" if self.stop == "length" else usual,
        }
        reply = {"id": new_id("chat"), "model": model, "choices": [choice], "usage": usage}
        return f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n" if streamed else reply


class Gemini(Call):
    schema_tool = None

    def __init__(self, route, body):
        super().__init__(route, body)
        self.request = body.get("request", body)
        self.model = self.model or route.rpartition("/")[2].partition(":")[0]

    @property
    def judge(self):
        return "responseJsonSchema" in self.request.get("generationConfig", {})

    @property
    def turn(self):
        return 1 + sum(content.get("role") == "model" for content in self.request["contents"])

    def error(self, status, kind, message):
        return {"error": {"code": status, "message": message, "status": kind}}

    def shell(self, command):
        from_pi = '"name": "bash"' in json.dumps(self.request.get("tools"))
        return super().shell(command) if from_pi else ("run_shell_command", {"command": command})

    def write(self, path, content):
        return "write_file", {"file_path": path, "content": content}

    def skill(self, name):
        return "activate_skill", {"name": name}

    def render(self, text, calls, model):
        parts = [{"text": text}] if text else []
        parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
        prompt = self.usage["input"] + self.usage["cache_read"]
        reply = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "modelVersion": model,
            "usageMetadata": {
                "promptTokenCount": prompt,
                "cachedContentTokenCount": self.usage["cache_read"],
                "candidatesTokenCount": self.usage["output"] - self.usage["reasoning"],
                "thoughtsTokenCount": self.usage["reasoning"],
                "totalTokenCount": prompt + self.usage["output"],
            },
        }
        if "v1internal" in self.route:
            reply = {"response": reply}
        return f"data: {json.dumps(reply)}\n\n" if ":stream" in self.route else reply
