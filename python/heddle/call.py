"""One call as one job, to which we are the attached client. worker.py is the other end.

The call travels as the task's input and the outcome as its output, so neither needs a file, and
neither has a limit on its size.
"""

import asyncio
import base64
import functools
import importlib.resources
import io
import linecache
import marshal
import os
import pickle
import secrets
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import CodeType
from typing import Any

import cloudpickle

from . import document
from .errors import HeddleError, RemoteTraceback, TaskDied, Unconfirmed
from .link import RETRY_SECONDS, Link
from .logs import gaps_in
from .values import Json, StrPath, from_json

# `-c` puts the working folder on the path, where another user may have left a module.
BOOTSTRAP = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    "import os; exec(compile(os.environ.pop('HEDDLE_WORKER'), '<heddle>', 'exec'))"
)
PIECE_BYTES = 512 * 1024
LAST_WORDS_BYTES = 2000
MOST_SUBMISSIONS = 3
REMEDIES = {
    "out_of_memory": "give the Executor more `memory`",
    "time_limit": "give the Executor a longer `time_limit`",
}


@functools.cache
def _worker() -> str:
    return importlib.resources.files(__package__).joinpath("worker.py").read_text("utf-8")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Keeps what a traceback needs: cloudpickle drops file names, and a cell has no file."""

    def __init__(self, file: io.BytesIO):
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        if not os.path.exists(value.co_filename):
            self.sources[value.co_filename] = linecache.getlines(value.co_filename)
        return marshal.loads, (marshal.dumps(value),)


def _pack(call: object) -> bytes:
    pickled = io.BytesIO()
    pickler = _Pickler(pickled)
    pickler.dump(call)
    path = [str(entry) for entry in sys.path]
    return marshal.dumps(
        (sys.version_info[:2], sys.executable, path, pickler.sources, pickled.getvalue())
    )


@dataclass
class Output:
    """What one attempt has written."""

    attempt: int = 0
    stdout: bytearray = field(default_factory=bytearray)
    last_words: bytes = b""
    has_hole: bool = False  # In stdout, of which nothing later is then kept.
    gap: str = ""  # Why an outcome may be missing.
    is_fed: bool = False


@dataclass(frozen=True)
class Outcome:
    job: str
    line: bytes

    def value(self) -> Any:
        """Returns what the call returned, or raises what it raised. This runs the user's code."""
        pickled, traceback = marshal.loads(base64.b64decode(self.line))
        if traceback is None:
            return pickle.loads(pickled)
        try:
            error = pickle.loads(pickled)
        except Exception:
            error = None
        if not isinstance(error, BaseException):
            error = HeddleError(
                f"the call raised what cannot be sent back: {traceback.splitlines()[-1]}",
                code="failed",
                place=f"job {self.job}",
            )
        raise error from RemoteTraceback(f"in job {self.job}\n{traceback.rstrip()}")


class Call:
    def __init__(
        self, link: Link, python: StrPath, options: Mapping[str, Any], name: str, call: object
    ):
        self._link = link
        mark = secrets.token_hex(6)
        self._mark = f"\n{mark}\n".encode()
        self._input = _pack(call)
        keys = document.of_command([python, "-c", BOOTSTRAP, mark], 1, options)
        keys["name"] = f"{keys.get('name') or name}-{mark}"
        self._document = document.inherit(keys)
        self._document["env"]["HEDDLE_WORKER"] = _worker()
        self.job = ""

    async def submit(self) -> list[str]:
        """Gives the manager's warnings."""
        for tries_left in reversed(range(MOST_SUBMISSIONS)):
            try:
                accepted = await self._link.submit(self._document, "?input=true")
            except Unconfirmed:
                # If the job is accepted only after this look, it is never given the call.
                mark = self._mark.decode().strip()
                if found := (await self._link.ask(f"/jobs/search?q={mark}"))["jobs"]:
                    self.job = found[0]["id"]
                    break
                if not tries_left:
                    raise
            else:
                self.job = accepted["id"]
                return list(accepted["warnings"])
        return []

    async def cancel(self) -> TaskDied:
        await self._link.ask(f"/jobs/{self.job}/cancel", {})
        return TaskDied("it was cancelled", reason="cancelled", place=f"job {self.job}")

    async def follow(self, may_begin: Callable[[], bool]) -> Outcome:
        """Gives the call to each attempt that asks for it, until the job ends."""
        output = Output()
        cursor = ""
        while True:
            page = await self._link.ask(
                f"/jobs/{self.job}/logs?attached=true&follow=true&cursor={cursor}"
            )
            output = _add(output, page)
            if page["done"]:
                return await self._judge(page["job"], output)
            cursor = page["cursor"]
            # A full disk may have dropped the mark.
            is_ready = not output.is_fed and (output.has_hole or self._mark in output.stdout)
            if is_ready and may_begin():
                output.is_fed = True
                await self._feed()

    async def _feed(self) -> None:
        """Returns when the attempt that runs has all the input, or none runs."""
        serial, offset = 1, 0
        while True:
            piece = self._input[offset : offset + PIECE_BYTES]
            answer = await self._link.ask(
                f"/jobs/{self.job}/input",
                {
                    "serial": serial,
                    "offset": offset,
                    "data": base64.b64encode(piece).decode(),
                    "last": offset + len(piece) == len(self._input),
                },
            )
            if answer["serial"] is None:
                return
            if answer["serial"] != serial:
                serial, offset = answer["serial"], 0
            elif answer["progress"] is None:
                await asyncio.sleep(RETRY_SECONDS)
            elif answer["progress"]["complete"]:
                return
            else:
                offset = answer["progress"]["received"]

    async def _judge(self, job: Json, output: Output) -> Outcome:
        line = bytes(output.stdout.partition(self._mark)[2])
        line = line[: line.find(b"\n") + 1]
        if line and job["state"] == "succeeded":
            return Outcome(self.job, line)
        task = (await self._link.ask(f"/jobs/{self.job}/tasks"))["tasks"][0]
        is_latest = task["attempt"] == output.attempt
        if line and is_latest and task["reason"] == "exited":
            return Outcome(self.job, line)
        cause = f"its task {task['message'] or 'was cancelled'}"
        if task["reason"] == "exited":
            cause += f", and {output.gap or 'gave no result'}"
        error = TaskDied(
            cause, REMEDIES.get(task["reason"], ""), reason=task["reason"], place=f"job {self.job}"
        )
        if is_latest and output.last_words:
            error.add_note(f"Its last output:\n{output.last_words.decode(errors='replace')}")
        raise error


def _add(output: Output, page: Json) -> Output:
    """Only the latest attempt counts."""
    for chunk in page["chunks"]:
        if chunk["attempt"] > output.attempt:
            output = Output(chunk["attempt"])
        if chunk["attempt"] < output.attempt:
            continue
        data = from_json(chunk.get("data") or "")
        if chunk["stream"] == "stderr":
            output.last_words = (output.last_words + data)[-LAST_WORDS_BYTES:]
        elif chunk["dropped_bytes"] or output.has_hole:
            output.has_hole = True
        else:
            output.stdout += data
    output.gap = next(gaps_in(page), output.gap)
    return output
