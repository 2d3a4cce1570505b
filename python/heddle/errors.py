"""What can go wrong, with the API's cause and remedy."""


class HeddleError(Exception):
    """A request was refused, or could not be made. `code` is one of the API's."""

    def __init__(self, cause: str, remedy: str = "", *, code: str = "invalid", place: str = ""):
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy
        self.code = code
        self.place = place

    def __str__(self) -> str:
        text = f"{self.place}: {self.cause}" if self.place else self.cause
        return f"{text}; {self.remedy}" if self.remedy else text


class Unavailable(HeddleError):
    """No manager could be reached, or none leads. It is safe to try again."""

    def __init__(self, cause: str, remedy: str = "", *, place: str = ""):
        super().__init__(cause, remedy, code="unavailable", place=place)


class Unconfirmed(HeddleError):
    """A job was sent, and may or may not have been accepted. To try again may run it twice."""


class TaskDied(HeddleError):
    """A call's task ended with neither a result nor an exception.

    `reason` is the API's: "out_of_memory", "time_limit", "cancelled", "node_lost" or "exited".
    """

    def __init__(self, cause: str, remedy: str = "", *, reason: str = "", place: str = ""):
        super().__init__(cause, remedy, code="task_died", place=place)
        self.reason = reason


class RemoteTraceback(Exception):
    """The `__cause__` of an exception that a call raised: its traceback on the node."""


class HeddleWarning(UserWarning):
    """The manager accepted a job, but had something to say of it."""
