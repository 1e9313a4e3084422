class Refused(Exception):
    """A request that Headrace will not carry out, in words meant for the person who made it.

    `code` and `status` are what Data Factory's REST API would answer.
    """

    status = 400
    default_code = "BadRequest"

    def __init__(self, message: str, code: str | None = None, target: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.default_code
        self.target = target


class NotFound(Refused):
    status = 404
    default_code = "NotFound"


class Stale(Refused):
    """Someone else changed the thing since the caller read it."""

    status = 412
    default_code = "PreconditionFailed"


class Throttled(Refused):
    status = 429
    default_code = "TooManyRequests"
