"""Requests that outlast a restart or a fail-over, all on one background thread.

One event loop serves every client and executor of a process, so a wait costs a connection and no
thread, and callers may have a loop of their own, as a notebook has.
"""

import asyncio
import contextlib
import json
import os
import threading
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from .connection import Answer, Connection, connect_here, dial
from .destination import Address, Destination, Folder, Login
from .errors import HeddleError, Unavailable, Unconfirmed
from .values import Json

T = TypeVar("T")

RETRY_SECONDS = 0.1
PROBE_AFTER_SECONDS = 2
PROBE_SECONDS = 3
PROBES_BEFORE_ASKING_AGAIN = 20
CHANGE_SECONDS = 30
MOST_IDLE_CONNECTIONS = 32


class _Background:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self.pools: dict[Destination, _Pool] = {}

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="heddle", daemon=True).start()
            return self._loop


# A forked child has no thread, and starts anew. It keeps its parent's objects from being
# collected, which would unregister their sockets for the parent too.
_backgrounds = [_Background()]
os.register_at_fork(after_in_child=lambda: _backgrounds.append(_Background()))


def loop() -> asyncio.AbstractEventLoop:
    return _backgrounds[-1].loop()


def run(work: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
    """Waits for the work in the caller's thread. A timeout or Ctrl-C abandons it."""
    future = asyncio.run_coroutine_threadsafe(work, loop())
    try:
        return future.result(timeout)
    except HeddleError as error:
        raise error.with_traceback(None) from None  # The loop's frames tell a user nothing.
    finally:
        future.cancel()


class _Pool:
    """The idle connections to one cluster, and what is known of its managers."""

    def __init__(self, destination: Destination):
        self._destination = destination
        self._managers = list(destination.managers) if isinstance(destination, Login) else []
        self._idle: list[Connection] = []
        self._probes: dict[Address | None, tuple[float, asyncio.Task[bool]]] = {}

    async def take(self) -> Connection:
        while self._idle:
            connection = self._idle.pop()
            if connection.is_open:
                return connection
            connection.close()
        connection = await self._connect(self._managers.copy())
        self._managers.sort(key=lambda manager: manager != connection.manager)
        return connection

    def give_back(self, connection: Connection) -> None:
        if len(self._idle) < MOST_IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()

    def shun(self, failed: Connection) -> None:
        """The next try starts with another manager, since this one may be cut off."""
        for connection in (failed, *self._idle):
            connection.close()
        self._idle.clear()
        self._managers.sort(key=lambda manager: manager == failed.manager)

    async def is_led(self, manager: Address | None) -> bool:
        """Whether that manager answers, with a leader behind it. All who wait share one probe."""
        began, probe = self._probes.get(manager, (0.0, None))
        if probe is None or (probe.done() and time.monotonic() - began >= PROBE_AFTER_SECONDS):
            probe = asyncio.create_task(self._probe(manager))
            self._probes[manager] = (time.monotonic(), probe)
        return await asyncio.shield(probe)

    async def _probe(self, manager: Address | None) -> bool:
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                with contextlib.closing(await self._connect([manager] if manager else [])) as probe:
                    return not (await probe.ask("GET", "/health")).says_to_try_later
        except (HeddleError, TimeoutError):
            return False

    async def _connect(self, managers: list[Address]) -> Connection:
        if isinstance(self._destination, Folder):
            return await connect_here(self._destination)
        return await dial(self._destination, managers)


@dataclass(frozen=True)
class Link:
    """Its coroutines are for the background loop alone."""

    destination: Destination
    patience: float  # How many seconds it bears without a leader.

    @property
    def _pool(self) -> _Pool:
        pools = _backgrounds[-1].pools
        if self.destination not in pools:
            pools[self.destination] = _Pool(self.destination)
        return pools[self.destination]

    async def connect(self) -> None:
        """Fails at once if nobody is there."""
        self._pool.give_back(await self._pool.take())

    async def ask(self, path: str, body: Json | None = None) -> Json:
        """A GET or, with a body, a POST that does no harm if it is repeated."""
        connection, answer = await self._ask_patiently(path, body)
        self._pool.give_back(connection)
        if answer.status >= 400:
            raise answer.error()
        return answer.body

    async def submit(self, document: Json, query: str = "") -> Json:
        """Sends the job once at most."""
        body = json.dumps(document).encode()
        # No failure of the change itself proves that it was not made. So it is a harmless request
        # that finds a connection with a leader behind it.
        connection, _ = await self._ask_patiently("/health", None)
        try:
            async with asyncio.timeout(CHANGE_SECONDS):
                answer = await connection.ask("POST", f"/jobs{query}", body)
        except TimeoutError:
            problem: HeddleError = Unavailable("the daemon did not answer")
        except Unavailable as lost:
            problem = lost
        else:
            if answer.status < 500:
                self._pool.give_back(connection)
                if answer.status >= 400:
                    raise answer.error()
                return answer.body
            problem = answer.error()
        self._pool.shun(connection)
        raise Unconfirmed(
            problem.cause,
            "see in `heddle jobs --all` whether the job was accepted",
            code=problem.code,
            place=str(self.destination),
        )

    async def _ask_patiently(self, path: str, body: Json | None) -> tuple[Connection, Answer]:
        request = ("GET", path, b"") if body is None else ("POST", path, json.dumps(body).encode())
        failing_since = None
        while True:
            connection = asking = None
            try:
                connection = await self._pool.take()
                asking = asyncio.create_task(connection.ask(*request))
                # Even while all seems well it asks again in the end: the question may have gone
                # to an earlier leader.
                for _ in range(PROBES_BEFORE_ASKING_AGAIN):
                    await asyncio.wait([asking], timeout=PROBE_AFTER_SECONDS)
                    is_led = asking.done() or await self._pool.is_led(connection.manager)
                    if asking.done():
                        if asking.result().says_to_try_later:
                            raise asking.result().error()
                        return connection, asking.result()
                    if not is_led:
                        raise Unavailable("the daemon does not answer")
                    failing_since = None
            except Unavailable as problem:
                if connection:
                    self._pool.shun(connection)
                failing_since = failing_since or time.monotonic()
                if time.monotonic() - failing_since >= self.patience:
                    raise Unavailable(
                        f"{problem.cause}, after {self.patience:g} s of trying",
                        "jobs that were accepted go on; try again once a manager runs",
                        place=str(self.destination),
                    ) from None
            except asyncio.CancelledError:
                if connection:
                    connection.close()
                raise
            finally:
                if asking and not asking.cancel() and not asking.cancelled():
                    asking.exception()  # Or asyncio would log it.
            await asyncio.sleep(RETRY_SECONDS)
