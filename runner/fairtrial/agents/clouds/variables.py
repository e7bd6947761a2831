"""Where a cloud's settings are looked for: in the variant, the runner and the Action's job."""

from collections.abc import Mapping

from fairtrial.agents.base import Settings
from fairtrial.agents.clouds import aws

JOB = "FAIRTRIAL_JOB_"
"""The Action hands over the job's logins under this prefix, which no config may read."""
TOKEN_HOLDERS = f"{JOB}TOKEN_HOLDERS"
"""Lists the variables that hold the input `github-token`, which is itself in none of ours."""
_MODEL_KEYS = (
    *("AWS_BEARER_TOKEN_BEDROCK", "CLOUDSDK_AUTH_ACCESS_TOKEN"),
    *("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"),
    *("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
)
"""The job's logins that `api_key_env` may name."""
SECRETS = (aws.KEY_ID, aws.SECRET_KEY, aws.SESSION, *_MODEL_KEYS, "AZURE_CLIENT_SECRET")
CHOICES = (
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
    *("AWS_REGION", "AWS_DEFAULT_REGION", "ANTHROPIC_BEDROCK_BASE_URL"),
    *("ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION", "ANTHROPIC_VERTEX_BASE_URL"),
    *("ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL", "AZURE_OPENAI_ENDPOINT"),
    *("AZURE_CLIENT_ID", "AZURE_TENANT_ID"),
    *("ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"),
    *("ANTHROPIC_SERVICE_ACCOUNT_ID", "ANTHROPIC_WORKSPACE_ID"),
)
"""With `SECRETS`, what a variant's `env` can set. None names a file of the runner's machine."""


def visible_to(settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    """Return the runner's variables, over the job's, and under those of the variant's `env`."""
    job = {name.removeprefix(JOB): environ[name] for name in environ if name.startswith(JOB)}
    if settings.api_key_env and settings.api_key_env not in _MODEL_KEYS:
        job.pop(settings.api_key_env, None)
    runner = {name: value for name, value in environ.items() if value.strip()}
    own = {name: value for name, value in settings.env.items() if name in (*CHOICES, *SECRETS)}
    return _over(_over(job, runner), own)


def _over(lower: Mapping[str, str], upper: Mapping[str, str]) -> dict[str, str]:
    """Lay variables over others. An AWS session is good only with the key that it came with."""
    kept = dict(lower)
    if aws.KEY_ID in lower and upper.get(aws.KEY_ID, lower[aws.KEY_ID]) != lower[aws.KEY_ID]:
        kept.pop(aws.SESSION, None)
    return {**kept, **upper}
