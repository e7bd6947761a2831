"""A repository of skills, with an agent and a judge that are scripts.

The agent takes the first skill whose description's first word is in the prompt, and answers with
that skill's body in capitals. The judge passes "Says WORD" if it is shown the word in capitals.
"""

import json

AGENT = """
prompt=$(cat)
offered=$(ls "$FAIRTRIAL_SKILLS"/*/SKILL.md .claude/skills/*/SKILL.md 2>/dev/null)
echo "$offered" >&2
for file in $offered; do
  name=${file%/SKILL.md}; { read -r _; read -r _; read -r _ word _; } < "$file"
  case $prompt in *"$word"*) used='"'${name##*/}'"'; tail -n 1 "$file" | tr a-z A-Z; break ;; esac
done
tokens=100; [ -z "$used" ] || tokens=350
echo '{"skills_used": ['$used'], "usage": {"input": '$tokens', "output": 0}}' > "$FAIRTRIAL_REPORT"
"""
JUDGE = r"""
prompt=$(cat)
printf '{"dimensions": {'
echo "$prompt" | sed -n 's/^- \([^ ]*\), from 0 to 1: .*Says \([a-z]*\).*/\1 \2/p' |
while read -r name word; do
  case $prompt in *"$(echo "$word" | tr a-z A-Z)"*) score=1 ;; *) score=0 ;; esac
  printf '%s"%s": {"score": %s, "reasoning": "Looked for %s."}' "$comma" "$name" $score "$word"
  comma=,
done
echo '}}'
"""


def config(**more):
    return {
        "sandbox": "local",
        "tasks": ["skills/*/evals"],
        "variants": {"agent": {"agent": "command", "command": AGENT, "skills": ["skills"]}},
        "judge": {"agent": "command", "command": JUDGE},
        **more,
    }


def manifest(name, body="alpha beta", word=None):
    return f"---\nname: {name}\ndescription: {word or f'<{name}>'} and the like\n---\n{body}\n"


def case(name, number=1, **more):
    keys = {"id": number, "prompt": f"Help with <{name}>, part {number}."}
    return {**keys, "assertions": ["Says alpha", "Says beta"], **more}


def evals(name, *cases):
    return json.dumps({"skill_name": name, "evals": list(cases) or [case(name)]})


def triggers(name):
    prompts = {f"Please do <{name}> now.": True, f"What is {name} short for?": False}
    return json.dumps([{"query": text, "should_trigger": due} for text, due in prompts.items()])


def skill(name, under="skills"):
    return {
        f"{under}/{name}/SKILL.md": manifest(name),
        f"{under}/{name}/evals/evals.json": evals(name),
        f"{under}/{name}/evals/trigger-evals.json": triggers(name),
    }


def library(*names, **more):
    files = {path: text for name in names for path, text in skill(name).items()}
    return {"fairtrial.yml": config(**more), **files}


def markdown(body="", **front):
    return f"---\n{json.dumps(front)}\n---\n{body}\n"
