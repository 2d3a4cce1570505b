"""Submitting jobs, waiting for them, reading their logs and cancelling them."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self, Unpack
from urllib.parse import quote, urlencode

from . import destination, document, logs
from .document import Options
from .errors import HeddleError, HeddleWarning
from .link import Link, run
from .logs import Chunk, Logs
from .values import Json, StrPath

State = Literal["pending", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True)
class Status:
    """A job at one moment. `raw` has all the fields that the API gives."""

    id: str
    name: str
    state: State
    why: str | None  # Why its tasks wait.
    failure: str | None  # What became of the first task that failed for good,
    exit_status: int | None  # and its status as `heddle run` gives it. It is 0 after a success.
    task_counts: Mapping[str, int]
    raw: Json = field(repr=False)

    @classmethod
    def from_json(cls, job: Json) -> Self:
        failure = job["failure"] or {}
        return cls(
            id=job["id"],
            name=job["name"],
            state=job["state"],
            why=job["why"],
            failure=failure.get("message"),
            exit_status=0 if job["state"] == "succeeded" else failure.get("exit_status"),
            task_counts=job["task_counts"],
            raw=job,
        )


@dataclass(frozen=True)
class Task:
    """A task's present attempt. `raw` has all the fields that the API gives."""

    group: str
    index: int
    state: State
    attempt: int
    node: str | None
    reason: str | None  # Why it ended, as a word
    message: str | None  # and as a sentence.
    exit_code: int | None
    raw: Json = field(repr=False)

    @classmethod
    def from_json(cls, task: Json) -> Self:
        return cls(**{name: task[name] for name in cls.__annotations__ if name != "raw"}, raw=task)


class JobFailed(HeddleError):
    """A job that was to succeed has failed, or was cancelled."""

    status: Status


@dataclass(frozen=True)
class Job:
    """A job in a cluster, from `submit` or `job`."""

    _link: Link = field(repr=False)
    id: str

    @property
    def _path(self) -> str:
        return f"/jobs/{quote(self.id, safe='')}"

    def status(self) -> Status:
        return Status.from_json(run(self._link.ask(self._path)))

    def tasks(self) -> list[Task]:
        tasks: list[Task] = []
        offset = 0
        while offset is not None:
            page = run(self._link.ask(f"{self._path}/tasks?offset={offset}"))
            tasks += map(Task.from_json, page["tasks"])
            offset = page["next"]
        return tasks

    def wait(self, timeout: float | None = None, *, check: bool = False) -> Status:
        """Waits for the job's end. With `check`, any end but a success raises `JobFailed`.

        After a `TimeoutError` or Ctrl-C, the job goes on.
        """
        try:
            status = Status.from_json(run(self._link.ask(f"{self._path}?wait=true"), timeout))
        except TimeoutError:
            raise TimeoutError(f"job {self.id} has not ended within {timeout:g} s") from None
        if check and status.state != "succeeded":
            error = JobFailed(
                "it was cancelled"
                if status.state == "cancelled"
                else status.failure or "it failed",
                f"see `heddle show {self.id}` and `heddle logs {self.id}`",
                code=status.state,
                place=f"job {self.id}",
            )
            error.status = status
            raise error
        return status

    def cancel(self, *, now: bool = False) -> None:
        """Tells the tasks to stop, and with `now` gives them no grace. It does not wait for them.

        A job that has ended is left as it is.
        """
        run(self._link.ask(f"{self._path}/cancel", {"now": now}))

    def logs(
        self,
        *,
        group: str | None = None,
        index: int | None = None,
        attempt: int | None = None,
        tail: int | None = None,
        partial: bool = False,
    ) -> Logs:
        """The output so far. If some is missing, it raises `IncompleteLogs`, unless `partial`."""
        found = logs.gather(self._pages(group, index=index, attempt=attempt, tail=tail))
        if found.missing and not partial:
            raise logs.incomplete(self.id, found.missing)
        return found

    def follow(
        self,
        *,
        group: str | None = None,
        index: int | None = None,
        attempt: int | None = None,
        tail: int | None = None,
        partial: bool = False,
    ) -> Iterator[Chunk]:
        """The output as it comes, until the job ends.

        If some was missing, it raises `IncompleteLogs` after the rest, unless `partial`.
        """
        missing: list[str] = []
        pages = self._pages(group, index=index, attempt=attempt, tail=tail, follow="true")
        yield from logs.chunks_in(pages, missing)
        if missing and not partial:
            raise logs.incomplete(self.id, missing)

    def _pages(self, group: str | None, **wanted: int | str | None) -> Iterator[Json]:
        query = {key: value for key, value in wanted.items() if value is not None}
        if group is not None:
            names = [one["name"] for one in self.status().raw["groups"]]
            if group not in names:
                raise HeddleError(
                    f"job {self.id} has no group {group!r}", f"choose from {', '.join(names)}"
                )
            query["group"] = names.index(group)
        while True:
            page = run(self._link.ask(f"{self._path}/logs?{urlencode(query)}"))
            yield page
            if page["done"]:
                return
            query["cursor"] = page["cursor"]


class Client:
    """A cluster. With no argument, it is the one to which the `heddle` command would go.

    `dir`, `managers` and `token` take the place of HEDDLE_DIR, HEDDLE_MANAGER and HEDDLE_TOKEN.
    Once it has been reached, each request bears `patience` seconds without a manager that leads.
    Threads may share a client, and it need not be closed.
    """

    def __init__(
        self,
        dir: StrPath | None = None,
        *,
        managers: str | None = None,
        token: str | None = None,
        patience: float = 30,
    ):
        self._link = Link(destination.find(dir, managers, token), patience)
        run(self._link.connect())

    def __repr__(self) -> str:
        return f"<heddle.Client of {self._link.destination}>"

    def submit(
        self, command: Sequence[StrPath], *, count: int = 1, **options: Unpack[Options]
    ) -> Job:
        """Queues `count` tasks of a command, in the caller's folder and environment."""
        return self._submit(document.of_command(command, count, options))

    def submit_document(self, keys: Mapping[str, Any]) -> Job:
        """Like `submit`, for all that a job file can hold, such as several groups."""
        return self._submit(keys)

    def job(self, id: str | int) -> Job:
        """A job that was submitted earlier, by any means."""
        return Job(self._link, str(id))

    def _submit(self, keys: Mapping[str, Any]) -> Job:
        accepted = run(self._link.submit(document.inherit(keys)))
        for warning in accepted["warnings"]:
            warnings.warn(f"job {accepted['id']}: {warning}", HeddleWarning, stacklevel=3)
        return self.job(accepted["id"])


def submit(command: Sequence[StrPath], *, count: int = 1, **options: Unpack[Options]) -> Job:
    """Queues `count` tasks of a command, in the caller's folder and environment."""
    return Client()._submit(document.of_command(command, count, options))


def job(id: str | int) -> Job:
    """A job that was submitted earlier, by any means."""
    return Client().job(id)
