"""Refusals that every door reports alike. Their messages are shown, never logged."""


class Refusal(Exception):
    status = 400
    code = "invalid"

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


class Unavailable(Refusal):
    status = 503
    code = "unavailable"
