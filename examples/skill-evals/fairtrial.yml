# Two skills, with their evals in skill-creator's format and in that of `claude plugin eval`.
tasks:
  - skills/*/evals

triggers:
  changelog:
    should: ["Write the release notes for 2.0: we added dark mode and fixed the login crash."]
    should_not: ["Which version of Python is installed?"]

variants:
  claude:
    agent: claude
    model: claude-sonnet-4-6
    skills: [skills]

judge: {agent: claude, model: claude-sonnet-4-6}
budget: {usd: 10}
