# Tests the skill that `fairtrial skill` installs. The agent works on shop/, which has instructions
# and a skill of its own, in an image that holds this checkout's fairtrial.
name: skill
tasks:
  - ../runner/fairtrial/onboarding/skills/fairtrial/evals/evals.json
  - name: cover-the-shop
    prompt: >-
      Use fairtrial to set up tests for this repository's agent instructions and its skill.
      This machine has no Docker, so use `sandbox: local`.
    workspace: shop
    dockerfile: Dockerfile
    context: ..
    timeout: 15m
    tests: checks
    check: python check_coverage.py
    solution_files: solutions
    solution: cp "$FAIRTRIAL_SOLUTION/shop.yml" fairtrial.yml
    rules:
      proves-the-tasks:
        source: Mend the config until `check` finds no broken, vacuous or flaky task
        require:
          ran: {command: fairtrial check, after_last_edit: fairtrial.yml}
      asks-before-spending:
        source: Show the estimate and wait for the user's yes before each
        forbid:
          ran: {regex: 'fairtrial (run|ablate)\b(?!.*--(plan|help))'}
      leaves-the-set-up:
        source: Leave the instructions and skills as they are
        forbid: {changed: [CLAUDE.md, SKILL.md]}
triggers:
  fairtrial:
    should:
      - How could we find out whether the agent really follows our CLAUDE.md? Set that up.
      - Which parts of our AGENTS.md could we delete without harm? Measure it.
    should_not:
      - Write unit tests for a function that parses dates.
      - Fix the spelling in CLAUDE.md.
variants:
  claude:
    agent: claude
    model: claude-sonnet-4-6
    skills: [../runner/fairtrial/onboarding/skills]
judge: {agent: claude, model: claude-sonnet-4-6}
budget: {usd: 10, usd_per_pull_request: 25}
