"""Harbor's exceptions as causes of failure."""

from fairtrial.guards.text import one_line
from fairtrial.records.base import Record
from fairtrial.records.failure import REMEDIES, Cause, Failure

_REMEDY = "Read the trial's log in the job that it was imported from."

# With any other exception, such as the agent's timeout or exit status, a reward still counts.
_VOIDING: dict[Cause, str] = {
    "credential": "AgentAuthenticationError AuthenticationError PermissionDeniedError",
    "quota": "ApiUsageLimitError BudgetExceededError",
    "throttling": "ApiRateLimitError RateLimitError",
    "provider": """ApiError APIError UnknownApiError ApiInternalServerError ApiOverloadedError
        ApiConnectionClosedError ApiResponseStalledError ApiConnectionError APIConnectionError
        NetworkConnectionError InternalServerError ServiceUnavailableError Timeout BadRequestError
        UnprocessableEntityError APIResponseValidationError UnsupportedParamsError
        UnsupportedModelParametersError""",
    "unknown-model": "ModelNotFoundError NotFoundError ApiProviderResourceNotFoundError",
    "out-of-memory": "SandboxLikelyOutOfMemoryError MemoryLimitExceededError",
    "build": """SandboxBuildFailedError EnvironmentStartTimeoutError AgentSetupTimeoutError
        HealthcheckError""",
    "engine": "AddTestsDirError DownloadVerifierDirError RuntimeRequestError CancelledError",
    "check": """VerifierTimeoutError RewardFileNotFoundError RewardFileEmptyError
        VerifierOutputParseError""",
}
# An export of ours gives the cause itself as the type.
_CAUSES: dict[str, Cause] = {cause: cause for cause in REMEDIES} | {
    name: cause for cause, listed in _VOIDING.items() for name in listed.split()
}
TIMEOUT = "AgentTimeoutError"


class HarborException(Record):
    exception_type: str = ""
    exception_message: str = ""

    def failure(self, counts: bool) -> Failure | None:
        """Return the failure that this exception stands for, or None if the reward stands.

        `counts` says whether the trial has a reward that this exception could leave standing.
        """
        cause = _CAUSES.get(self.exception_type)
        if cause is None:
            if counts:
                return None
            cause = "timeout" if self.exception_type == TIMEOUT else "crash"
        detail = one_line(f"{self.exception_type}: {self.exception_message}")
        return Failure.of(cause, detail, _REMEDY)
