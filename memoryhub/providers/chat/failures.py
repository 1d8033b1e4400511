"""The ways in which a call to a chat model fails, whatever its protocol."""

from memoryhub.core.errors import ModelFailure

# The codes of a `ModelFailure`. Clients of the API see them.
UNREACHABLE = "model_unreachable"
TIMEOUT = "model_timeout"
CUT_SHORT = "model_cut_short"
KEY_REFUSED = "model_key_refused"
RATE_LIMITED = "model_rate_limited"
NOT_FOUND = "model_not_found"
CONTEXT_TOO_LONG = "model_context_too_long"
# The server works, and called this request invalid.
REFUSED = "model_refused"
OTHER_ERROR = "model_error"

# What a server may answer to an option that it lacks, such as a response format.
MAYBE_UNSUPPORTED = (REFUSED, OTHER_ERROR)


class SettingRefused(ModelFailure):
    """A failure that one setting of the request caused, so it may work without."""

    setting = ""
    # True if the server lacks the setting, and False if it may mind only this request.
    is_lasting = False


class ToolsRefused(SettingRefused):
    """Its code is one of MAYBE_UNSUPPORTED, which a client gets for its own tools."""

    setting = "tools"
