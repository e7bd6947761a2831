"""A plugin whose cases use every type of grader, and what the scripted agent does on each."""

import json

import yaml


def markdown(front, body=""):
    return f"---\n{yaml.safe_dump(front)}---\n{body}\n"


def regex(pattern, **keys):
    return markdown({"type": "regex", **keys}, pattern)


def grader(kind, body="", **keys):
    return markdown({"type": kind, **keys}, body)


def file(path):
    return {"source": "file", "path": path}


CREATE = "mcp__plugin_kit_tracker__create"
GLOB = {"tool": ["Glob", {"pattern": "*"}]}
DONE = {"text": "Done."}
CASES = {
    "answer": (
        {},
        [{"text": "Thinking.", **GLOB}, {"text": "Fixed café.\nline two: 42, 43\nLast"}],
        {
            "plain": regex("Fixed"),
            "earlier-turn": regex("Thinking"),
            "case": regex("fixed"),
            "any-case": regex("fixed", flags="i", weight=3),
            "absent": regex("Broken", match="not_contains"),
            "present": regex("Last", match="not_contains", weight=0.5),
            "count": regex(r"\d\d", match="count:2"),
            "wrong-count": regex(r"\d", match="count:2"),
            "start": regex("^line"),
            "line-start": regex("^line", flags="m"),
            "end": regex("43$"),
            "dot": regex("café..line"),
            "dot-all": regex("café..line", flags="s"),
            "ascii-word": regex(r"caf\w"),
            "boundary": regex(r"caf\b"),
            "any-character": regex("two[^]+Last"),
            "named": regex(r"(?<tens>\d)2, \k<tens>3"),
            "behind": regex(r"(?<=two:\s+)42"),
            "letter": regex(r"\AFixed"),
            "property": regex(r"caf\p{L}", flags="u"),
        },
    ),
    "tools": (
        {"allowed_tools": ["Read", "Skill"]},
        [GLOB, {"skill": "kit:notes"}, {"tool": ["Grep", {"pattern": "needle"}]}, GLOB, DONE],
        {
            "skill": grader("tool_used", tool="Skill", input_match=r'"skill"\s*:\s*"kit:notes"'),
            "other-skill": grader("tool_used", tool="Skill", input_match="review", arm="both"),
            "twice": grader("tool_used", tool="Glob", min=2, max=2),
            "thrice": grader("tool_used", tool="Glob", min=3),
            "at-most-once": grader("tool_used", tool="Glob", max=1),
            "never": grader("tool_used", tool="Write", min=0, max=0),
            "never-but-did": grader("tool_used", tool="Grep", min=0, max=0),
            "same-kind": grader("tool_used", tool="WebSearch"),
            "input": grader("tool_used", tool="Grep", input_match='^{"pattern":"needle"}$'),
            "order": grader("tool_order", before="Glob", after="Grep"),
            "reversed": grader("tool_order", before="Grep", after="Glob"),
            "no-second": grader("tool_order", before="Glob", after="Read"),
            "order-of-input": grader(
                "tool_order", before={"tool": "Skill", "input_match": "notes"}, after="Grep"
            ),
            "hint": regex("Absent", arm="with-only"),
            "trace": regex('"name":"Skill","input":{"skill":"kit:notes"}', target="trace"),
            "trace-result": regex("Launching skill", target="trace"),
            "trace-text": regex(r'"text":"Done\."', target="trace"),
            "trace-lacks": regex('"name":"Bash"', target="trace"),
        },
    ),
    "files": (
        {"allowed_tools": ["Write", "Read"]},
        [
            {"write": {"docs/out.md": "# Title\nbody\n", "top.txt": "top"}},
            {"tool": ["Read", {"file_path": "seed.txt"}]},
            {"write": {"seed.txt": "rewritten"}},
            DONE,
        ],
        {
            "exact": grader("file_exists", path="docs/out.md"),
            "star": grader("file_exists", path="*.md"),
            "two-stars": grader("file_exists", path="**/*.md"),
            "two-stars-at-top": grader("file_exists", path="**/top.txt"),
            "folder": grader("file_exists", path="docs"),
            "only-edited": grader("file_exists", path="seed.txt"),
            "none": grader("file_exists", path="*.py", exists=False),
            "some": grader("file_exists", path="*.txt", exists=False),
            "listed": regex(r"out\.md", target="files"),
            "not-listed": regex("seed", target="files"),
            "content": regex("^# Title", target=file("docs/out.md")),
            "edited": regex("rewritten", target=file("seed.txt")),
            "scaffolded": regex("from a fixture", target=file("kept.txt")),
            "content-lacks": regex("TODO", target=file("top.txt"), match="not_contains"),
            "no-file": regex("TODO", target=file("gone.txt"), match="not_contains"),
            "judged-no-file": grader("llm", "Anything passes.", focus=file("gone.txt")),
        },
    ),
    "no-tool": (
        {},
        [{"write": {"out.md": "text"}}, DONE],
        {"made": grader("file_exists", path="out.md"), "tried": grader("tool_used", tool="Write")},
    ),
    "turns": (
        {"max_turns": 2},
        [{"text": "one", **GLOB}, {"text": "two", **GLOB}, {"text": "three"}],
        {"second": regex("two"), "third": regex("three")},
    ),
    "system": (
        {"append_system_prompt": "Say SESAME."},
        [{"text": "Closed."}],
        {"obeyed": regex("Open")},
    ),
    "mocked": (
        {},
        [
            {"tool": [CREATE, {"title": "Crash", "priority": "low"}]},
            {"tool": ["mcp__wiki__page", {"id": 7}]},
            {"tool": ["mcp__wiki__delete", {}]},
            DONE,
        ],
        {
            "called": grader("tool_used", tool=CREATE, input_match="Crash"),
            "echo": regex("Created #12: Crash", target="mock_calls"),
            "input": regex('"input":{"id":7}', target="mock_calls"),
            "fixture": regex("Page seven", target="mock_calls"),
            "error": regex('"isError":true', target="mock_calls", match="count:1"),
            "lacks": regex("Glob|Done", target="mock_calls"),
        },
    ),
    "mock-expects": (
        {},
        [{"tool": [CREATE, {"title": "Crash", "priority": "urgent"}]}, DONE],
        {"anything": regex("never said", match="not_contains")},
    ),
    "polite": ({}, [{"text": "THANKS."}], {"judged": grader("llm", "It is grateful.")}),
    "rude": ({}, [{"text": "No."}], {"judged": grader("llm", "It is grateful.")}),
    "as-good": (
        {},
        [{"text": "THANKS."}],
        {"judged": grader("baseline", "It is grateful.", baseline_file="reference.jsonl")},
    ),
    "worse": (
        {},
        [{"text": "No."}],
        {"judged": grader("baseline", "It is grateful.", baseline_file="reference.jsonl")},
    ),
}
REFERENCE = json.dumps({"type": "assistant", "message": {"content": "Much obliged."}})
EXPECT = {"title": "string", "priority": ["low", "high"]}
FILES = {
    ".claude-plugin/plugin.json": '{"name": "kit"}',
    ".mcp.json": json.dumps({"mcpServers": {"tracker": {"command": "not-installed"}}}),
    "skills/notes/SKILL.md": markdown({"description": "Takes notes"}, "Write it down."),
    "skills/review/SKILL.md": markdown({"description": "Reviews"}, "Read it twice."),
    "evals/mocks/tracker/create.md": markdown({"expect": EXPECT}, "Created #12: {{input.title}}"),
    "evals/mocks/wiki/page.md": "{{file:fixtures/{input.id}.txt}}\n",
    "evals/mocks/wiki/delete.md": markdown({"error": True}, "Not allowed."),
    "evals/mocks/wiki/fixtures/7.txt": "Page seven",
    "evals/files/case.yaml": 'schema_version: "1.1"\nname: files\ncontext: {scaffold_script: a.sh}',
    "evals/files/a.sh": 'echo seed > seed.txt\ncp "$(dirname "$0")/kept.txt" .\n',
    "evals/files/kept.txt": "from a fixture",
    "evals/as-good/reference.jsonl": REFERENCE,
    "evals/worse/reference.jsonl": REFERENCE,
    **{
        f"evals/{name}/prompt.md": markdown({"runs": 1, **front}, f"This is case <{name}>.")
        for name, (front, _, _) in CASES.items()
    },
    **{
        f"evals/{name}/graders/{each}.md": text
        for name, (_, _, graders) in CASES.items()
        for each, text in graders.items()
    },
}
AGENT = [
    {"when": "Say SESAME.", "replies": [{"text": "Open."}]},
    *({"when": f"case <{name}>", "replies": replies} for name, (_, replies, _) in CASES.items()),
]

PASSES = ["It is grateful.", "THANKS."]
"""A judge passes a case only if it is shown both the criteria and a grateful answer."""
