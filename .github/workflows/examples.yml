# Runs this checkout's Action on the projects in examples/, and on its own skill.
name: Examples

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: examples-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # The tasks' own solutions against doing nothing, which needs no credential.
  sweep:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # The data branch.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          config: examples/model-sweep/fairtrial.yml
          variants: oracle, nop
          reference: nop
          attempts: 1

  # Claude Code runs only if the pull request changes this example's instructions.
  compare:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write # The data branch.
      pull-requests: write # The comment.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          config: examples/instruction-check/fairtrial.yml
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          comment: on-change

  # The evals of the skill that `fairtrial skill` installs, if the pull request changes it.
  skill:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write # The data branch.
      pull-requests: write # The comment.
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        with:
          config: evals/fairtrial.yml
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          comment: on-change
