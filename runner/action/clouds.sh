# Hands the job's logins to clouds and to npm to the runner, under a prefix that no config may read.
# shellcheck shell=bash

export_cloud_logins() {
  local name
  for name in CLAUDE_CODE_USE_{BEDROCK,VERTEX,FOUNDRY} \
    AWS_{ACCESS_KEY_ID,SECRET_ACCESS_KEY,SESSION_TOKEN,BEARER_TOKEN_BEDROCK,REGION,DEFAULT_REGION} \
    CLOUDSDK_AUTH_ACCESS_TOKEN CLOUD_ML_REGION GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT \
    AZURE_{CLIENT_ID,CLIENT_SECRET,TENANT_ID,AUTHORITY_HOST} \
    AZURE_OPENAI_{API_KEY,AD_TOKEN,ENDPOINT} \
    ANTHROPIC_{BEDROCK,VERTEX,FOUNDRY}_BASE_URL ANTHROPIC_FOUNDRY_{API_KEY,AUTH_TOKEN,RESOURCE} \
    ANTHROPIC_{VERTEX_PROJECT,FEDERATION_RULE,ORGANIZATION,SERVICE_ACCOUNT,WORKSPACE}_ID \
    NPM_CONFIG_REGISTRY NODE_AUTH_TOKEN NPM_TOKEN ACTIONS_ID_TOKEN_REQUEST_{URL,TOKEN}; do
    [ -z "${!name:-}" ] || export "FAIRTRIAL_JOB_$name=${!name}"
  done
  export_file GOOGLE_CREDENTIALS_JSON "${GOOGLE_APPLICATION_CREDENTIALS:-}"
  export_file NPMRC "${NPM_CONFIG_USERCONFIG:-${HOME:-}/.npmrc}"
  export_file AZURE_PRINCIPALS_JSON \
    "${AZURE_CONFIG_DIR:-${HOME:-}/.azure}/service_principal_entries.json"
}

# As text, since the container sees only the runner's work folders.
export_file() {
  if [ -f "$2" ] && [ -r "$2" ]; then export "FAIRTRIAL_JOB_$1=$(<"$2")"; fi
}
