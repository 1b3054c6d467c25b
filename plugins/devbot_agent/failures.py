"""Telling a usage limit from a failure, and saying what to do about each."""

from datetime import UTC, datetime, timedelta

from pydantic_ai import exceptions as errors

from devbot.api import one_line
from devbot_agent.config import Profile
from devbot_agent.job import Result
from devbot_agent.meter import Meter

_CAUSE_CHARACTERS = 600
_LONGEST_WAIT = timedelta(days=31).total_seconds()


def result_of(error: Exception, meter: Meter) -> Result:
    """Describe what pydantic-ai raised. With fallbacks it is a limit if any model was at one."""
    causes = error.exceptions if isinstance(error, ExceptionGroup) else (error,)
    text = "\n".join(_explained(each, meter) for each in causes)
    limits = [each for each in causes if _is_limit(each)]
    if not limits:
        return Result(status="failed", text=text)

    waits = [min(getattr(each, "retry_after", None) or 0, _LONGEST_WAIT) for each in limits]
    resets_at = datetime.now(UTC) + timedelta(seconds=min(waits)) if all(waits) else None
    return Result(status="limited", text=text, resets_at=resets_at)


def _is_limit(error: Exception) -> bool:
    return isinstance(error, errors.ModelRateLimitError | errors.ModelQuotaExceededError)


def _explained(error: Exception, meter: Meter) -> str:
    if isinstance(error, errors.ToolRetriesExceeded):
        return "The model kept making malformed tool calls.\nUse one that can call tools."
    if not isinstance(error, errors.ModelAPIError):
        return one_line(getattr(error, "message", str(error)), _CAUSE_CHARACTERS)

    profile = meter.profile_of(error.model_name)
    status = f" answered {error.status_code}" if isinstance(error, errors.ModelHTTPError) else ""
    said = one_line(_message_in(error.body) or error.message, _CAUSE_CHARACTERS)
    return "\n".join(filter(None, [f"{profile.model}{status}: {said}", _fix(error, profile)]))


def _message_in(body: object) -> str | None:
    match body:
        case {"error": {"message": str(message)}} | {"message": str(message)} | str(message):
            return message
    return None


def _fix(error: errors.ModelAPIError, profile: Profile) -> str | None:
    match error:
        case errors.ModelAuthenticationError():
            return f"Set {profile.key_variable or 'key_variable in its profile'} to a valid key."
        case errors.ModelNotFoundError():
            return "Check the model's name, and that your key may use it."
        case errors.ModelContextWindowExceededError():
            return "Give the model's true context_window in a profile, or use a larger model."
        case errors.ModelConnectionError():
            return f"Check that {profile.base_url or 'the provider'} can be reached."
    return None
