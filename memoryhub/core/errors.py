"""Refusals that every door reports alike. Their messages are shown, never logged."""

import math
from typing import Any


class Refusal(Exception):
    status = 400
    code = "invalid"
    # The seconds that a server asked to be left alone for, if it did.
    retry_after: float | None = None
    # For a client: the session in which a failed turn's question is stored.
    session_id: str | None = None

    def __init__(
        self, message: str, *, field: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.code = code or self.code
        self.headers: dict[str, str] = {}


class Invalid(Refusal):
    pass


class Unauthenticated(Refusal):
    status = 401
    code = "unauthenticated"


class Forbidden(Refusal):
    status = 403
    code = "forbidden"


class NotFound(Refusal):
    status = 404
    code = "not_found"


class TooSlow(Refusal):
    status = 408
    code = "body_incomplete"

    def __init__(self) -> None:
        super().__init__(
            "The request's body did not arrive in time, so nothing was done. Send it "
            "again, or raise MEMORYHUB_CLIENT_TIMEOUT."
        )


class Conflict(Refusal):
    status = 409
    code = "conflict"


class Gone(Refusal):
    status = 410
    code = "erased"


class TooLarge(Refusal):
    status = 413
    code = "too_large"


class Mismatch(Refusal):
    status = 422
    code = "idempotency_mismatch"


class TooFrequent(Refusal):
    status = 429
    code = "rate_limited"


class ModelFailure(Refusal):
    status = 502
    code = "model_error"
    # Identifies the model, so that its next success clears what failed with it.
    model = ""
    # The status with which the model's server answered, if it did.
    provider_status: int | None = None
    # The tokens that the failed call used, if the server counted any.
    usage: dict[str, Any] | None = None
    # The preferred settings that the last try was made without.
    left_out: frozenset[str] = frozenset()

    def __init__(
        self,
        message: str,
        *,
        field: str | None = None,
        code: str | None = None,
        cause: str = "",
        is_transient: bool = False,
    ) -> None:
        super().__init__(message, field=field, code=code)
        # In our own words, for logs and for all staff. The message may quote a user.
        self.cause = cause
        # Whether the same request may well succeed later.
        self.is_transient = is_transient

    def ask_to_wait(self, seconds: float) -> None:
        self.retry_after = seconds
        self.headers["Retry-After"] = str(math.ceil(seconds))

    @property
    def summary(self) -> str:
        """Completes a sentence that begins with the name of what failed."""
        if self.cause:
            return f"failed ({self.code}): {self.cause}"
        return f"failed ({self.code})"


class Unavailable(Refusal):
    status = 503
    code = "unavailable"
