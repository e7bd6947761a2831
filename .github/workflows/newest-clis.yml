# Runs the agent tests on each CLI's newest release, so that we hear of a break before users do.
name: Newest CLIs

on:
  schedule:
    - cron: "17 5 * * 1,4"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: newest-clis

jobs:
  test:
    name: ${{ matrix.agent }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { agent: claude, package: "@anthropic-ai/claude-code" }
          - { agent: codex, package: "@openai/codex" }
          - { agent: copilot, package: "@github/copilot" }
          - { agent: gemini, package: "@google/gemini-cli" }
          - { agent: opencode, package: opencode-ai }
          - { agent: pi, package: "@earendil-works/pi-coding-agent" }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Test the newest release, with the other CLIs as pinned
        env:
          AGENT: ${{ matrix.agent }}
          PACKAGE: ${{ matrix.package }}
        run: |
          version=$(npm view "$PACKAGE" version)
          echo "Tested $PACKAGE $version." >>"$GITHUB_STEP_SUMMARY"
          FAIRTRIAL_TEST_VERSIONS="$AGENT=$version" make test ARGS="tests/agents -m docker"
