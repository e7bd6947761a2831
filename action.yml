name: fairtrial
description: Tells you on the pull request whether your coding agents got better or worse.
branding:
  icon: bar-chart-2
  color: blue

inputs:
  config:
    description: The config file, from the repository's root.
    default: fairtrial.yml
  github-token:
    description: The token for the comment, the data branch and fetching the base.
    default: ${{ github.token }}
  claude-code-oauth-token:
    description: A Claude subscription's token, from `claude setup-token`.
  anthropic-api-key:
    description: An Anthropic API key.
  codex-auth-json:
    description: The contents of Codex's `auth.json`.
  openai-api-key:
    description: An OpenAI API key.
  gemini-oauth-creds:
    description: The contents of Gemini CLI's `oauth_creds.json`.
  gemini-api-key:
    description: A Gemini API key.
  pass-env:
    description: Names of further variables to hand to the runner.
  uncapped-spend:
    description: Whether API billing may start with no budget in dollars.
    default: "false"
  variants:
    description: The only variants to run.
  tasks:
    description: The only tasks to run.
  models:
    description: Models to run each variant with.
  efforts:
    description: Efforts to run each variant with.
  attempts:
    description: Attempts at each task, in place of the config's.
  ablate:
    description: Test which parts of the set-up matter, `all` or some by name. Not on a pull request.
  jobs:
    description: Trials to run at once.
  reference:
    description: The variant that a sweep's other variants are measured against.
  skill-gain:
    description: If true, runs each eval with and without its skill.
  tag:
    description: A tag for this run in the history.
  base:
    description: A ref to compare with, in place of the event's own base.
  pull-request:
    description: On `workflow_dispatch`, the pull request to benchmark and comment on.
  commit:
    description: On `workflow_dispatch`, the full id of that pull request's reviewed commit.
  shards:
    description: Only plan, and put up to this many shards in the `matrix` output.
  shard:
    description: Run one shard, such as `2/4`, and post nothing.
  merge:
    description: The folder of downloaded shards to merge, confirm and post.
  fail-on:
    description: "`regression`, `inconclusive` (as well) or `never`."
    default: regression
  accept-label:
    description: The label that accepts a regression as intended.
    default: fairtrial-accept
  comment:
    description: "`always`, `on-change` or `never`."
    default: always
  comment-author:
    description: The login that the token comments as. Set it for a GitHub App's token.
    default: github-actions[bot]
  name:
    description: Tells apart the comments and artifacts of jobs that share a config.
  data-branch:
    description: The branch for history, ledgers and charts, or `none`.
    default: fairtrial-data
  upload-artifact:
    description: Whether to upload the output folder, transcripts included.
    default: "true"
  image:
    description: A prebuilt runner image to use in place of building one.
  doctor:
    description: On `workflow_dispatch`, `checks` runs `fairtrial doctor` and no benchmark; `calls` adds its paid calls.

outputs:
  verdict:
    description: The run's verdict, or `skipped`, `error`, `tasks-valid` or `tasks-invalid`.
    value: ${{ steps.run.outputs.verdict || steps.prepare.outputs.verdict }}
  report:
    description: The path of `report.md`.
    value: ${{ steps.run.outputs.report }}
  results:
    description: The path of the output folder, which holds `report.json`.
    value: ${{ steps.run.outputs.results }}
  comment-url:
    description: The comment's address, if one was written.
    value: ${{ steps.run.outputs.comment-url }}
  cost-usd:
    description: What this run spent, as far as prices are known.
    value: ${{ steps.run.outputs.cost-usd }}
  matrix:
    description: With `shards`, a JSON list of values for `shard`. It is `[]` if nothing needs to run.
    value: ${{ steps.run.outputs.matrix }}
  artifact:
    description: The artifact's name. A shard's is this, followed by `-shard-I-of-N`.
    value: ${{ steps.run.outputs.artifact }}

runs:
  using: composite
  steps:
    - name: Find the engine
      id: prepare
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/runner/action/prepare.sh"
      env:
        FAIRTRIAL_JOB_CONTAINER: ${{ job.container.id }}
        FAIRTRIAL_INPUT_IMAGE: ${{ inputs.image }}

    - name: Run the benchmark
      id: run
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/runner/action/run.sh"
      env:
        FAIRTRIAL_IMAGE: ${{ steps.prepare.outputs.image }}
        FAIRTRIAL_SOCKET: ${{ steps.prepare.outputs.socket }}
        FAIRTRIAL_BASE: ${{ inputs.base || github.event.merge_group.base_sha }}
        FAIRTRIAL_TIP: ${{ inputs.commit || github.event.pull_request.head.sha }}
        FAIRTRIAL_TARGET: ${{ github.event.pull_request.base.sha || github.sha }}
        FAIRTRIAL_RESULTS: ${{ steps.prepare.outputs.results }}
        FAIRTRIAL_RUN_LABEL: ${{ steps.prepare.outputs.label }}
        FAIRTRIAL_ACTION_PATH: ${{ github.action_path }}
        FAIRTRIAL_ACTION_REPOSITORY: ${{ github.action_repository }}
        FAIRTRIAL_ACTION_REF: ${{ github.action_ref }}
        FAIRTRIAL_INPUT_CONFIG: ${{ inputs.config }}
        FAIRTRIAL_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        FAIRTRIAL_INPUT_CLAUDE_CODE_OAUTH_TOKEN: ${{ inputs.claude-code-oauth-token }}
        FAIRTRIAL_INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        FAIRTRIAL_INPUT_CODEX_AUTH_JSON: ${{ inputs.codex-auth-json }}
        FAIRTRIAL_INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        FAIRTRIAL_INPUT_GEMINI_OAUTH_CREDS: ${{ inputs.gemini-oauth-creds }}
        FAIRTRIAL_INPUT_GEMINI_API_KEY: ${{ inputs.gemini-api-key }}
        FAIRTRIAL_INPUT_PASS_ENV: ${{ inputs.pass-env }}
        FAIRTRIAL_INPUT_UNCAPPED_SPEND: ${{ inputs.uncapped-spend }}
        FAIRTRIAL_INPUT_VARIANTS: ${{ inputs.variants }}
        FAIRTRIAL_INPUT_TASKS: ${{ inputs.tasks }}
        FAIRTRIAL_INPUT_MODELS: ${{ inputs.models }}
        FAIRTRIAL_INPUT_EFFORTS: ${{ inputs.efforts }}
        FAIRTRIAL_INPUT_ATTEMPTS: ${{ inputs.attempts }}
        FAIRTRIAL_INPUT_ABLATE: ${{ inputs.ablate }}
        FAIRTRIAL_INPUT_JOBS: ${{ inputs.jobs }}
        FAIRTRIAL_INPUT_REFERENCE: ${{ inputs.reference }}
        FAIRTRIAL_INPUT_SKILL_GAIN: ${{ inputs.skill-gain }}
        FAIRTRIAL_INPUT_TAG: ${{ inputs.tag }}
        FAIRTRIAL_INPUT_BASE: ${{ inputs.base }}
        FAIRTRIAL_INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        FAIRTRIAL_INPUT_COMMIT: ${{ inputs.commit }}
        FAIRTRIAL_INPUT_SHARDS: ${{ inputs.shards }}
        FAIRTRIAL_INPUT_SHARD: ${{ inputs.shard }}
        FAIRTRIAL_INPUT_MERGE: ${{ inputs.merge }}
        FAIRTRIAL_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        FAIRTRIAL_INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        FAIRTRIAL_INPUT_COMMENT: ${{ inputs.comment }}
        FAIRTRIAL_INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
        FAIRTRIAL_INPUT_NAME: ${{ inputs.name }}
        FAIRTRIAL_INPUT_DATA_BRANCH: ${{ inputs.data-branch }}
        FAIRTRIAL_INPUT_DOCTOR: ${{ inputs.doctor }}
        FAIRTRIAL_INPUT_UPLOAD_ARTIFACT: ${{ inputs.upload-artifact }}
        FAIRTRIAL_INPUT_IMAGE: ${{ inputs.image }}

    - name: Upload the results
      id: upload
      if: always() && steps.run.outputs.upload
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.run.outputs.upload }}
        path: ${{ steps.prepare.outputs.results }}
        if-no-files-found: ignore
        include-hidden-files: true
        overwrite: true

    - name: Clean up and settle the comment
      if: always() && steps.prepare.outputs.label
      shell: bash
      run: exec bash "$GITHUB_ACTION_PATH/runner/action/finish.sh"
      env:
        FAIRTRIAL_IMAGE: ${{ steps.prepare.outputs.image }}
        FAIRTRIAL_RUN_LABEL: ${{ steps.prepare.outputs.label }}
        FAIRTRIAL_ARTIFACT_URL: ${{ steps.upload.outputs.artifact-url }}
        FAIRTRIAL_VERDICT: ${{ steps.run.outputs.verdict }}
        FAIRTRIAL_COMMENTING: ${{ steps.run.outputs.commenting }}
        FAIRTRIAL_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        FAIRTRIAL_INPUT_CONFIG: ${{ inputs.config }}
        FAIRTRIAL_INPUT_NAME: ${{ inputs.name }}
        FAIRTRIAL_INPUT_PULL_REQUEST: ${{ inputs.pull-request }}
        FAIRTRIAL_INPUT_COMMIT: ${{ inputs.commit }}
        FAIRTRIAL_INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
