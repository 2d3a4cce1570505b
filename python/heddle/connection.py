"""One HTTP connection: to a folder's socket, or over TLS to a manager."""

import asyncio
import contextlib
import functools
import json
import os
import socket
import ssl
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .destination import SOCKET_NAME, Address, Folder, Login
from .errors import HeddleError, Unavailable
from .values import Json

MANAGER_NAME = "manager.heddle.invalid"  # In each manager's certificate, however it is reached.
HEAD_START_SECONDS = 0.25
DIAL_SECONDS = 5


@dataclass(frozen=True)
class Answer:
    status: int
    body: Json

    @property
    def says_to_try_later(self) -> bool:
        # A leader whose store fails gives /health this status too, but with no error.
        return self.status == 503 and "error" in self.body

    def error(self) -> HeddleError:
        error = self.body["error"]
        cause, remedy, place = error["cause"], error["remedy"] or "", error["place"] or ""
        if self.says_to_try_later:
            return Unavailable(cause, remedy, place=place)
        return HeddleError(cause, remedy, code=error["code"], place=place)


class Connection:
    def __init__(
        self,
        streams: tuple[asyncio.StreamReader, asyncio.StreamWriter],
        manager: Address | None = None,
        token: str = "",
    ):
        self._reader, self._writer = streams
        self.manager = manager
        self._headers = f"Host: {manager or 'localhost'}\r\n"
        if token:
            self._headers += f"Authorization: Bearer {token}\r\n"

    @property
    def is_open(self) -> bool:
        return not self._reader.at_eof() and not self._writer.is_closing()

    def close(self) -> None:
        self._writer.transport.abort()

    async def ask(self, method: str, path: str, body: bytes = b"") -> Answer:
        """Unless it returns, the connection is closed."""
        head = f"{method} /api/v1{path} HTTP/1.1\r\n{self._headers}Content-Length: {len(body)}"
        try:
            self._writer.write(f"{head}\r\n\r\n".encode() + body)
            return await self._receive()
        except BaseException as problem:
            self.close()
            if isinstance(problem, OSError | EOFError):
                raise Unavailable("the daemon went away before it answered") from None
            raise

    async def _receive(self) -> Answer:
        try:
            head = await self._reader.readuntil(b"\r\n\r\n")
            status, *lines = head.decode("latin-1").lower().strip().split("\r\n")
            headers = dict(line.split(": ", 1) for line in lines)
            body = await self._reader.readexactly(int(headers["content-length"]))
            if headers.get("connection") == "close":
                self.close()
            return Answer(int(status.split()[1]), json.loads(body))
        except (ValueError, LookupError, asyncio.LimitOverrunError):
            raise Unavailable(
                "the answer is malformed", "check that the server is heddle"
            ) from None


async def connect_here(folder: Folder) -> Connection:
    with contextlib.ExitStack() as unless_connected:
        try:
            channel = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
            channel.setblocking(False)
            with _socket_path(folder) as path:
                channel.connect(path)
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            raise Unavailable(
                "no daemon is running on this folder",
                "start one with `heddle up`, name its folder in HEDDLE_DIR, or run `heddle login`",
                place=folder.path,
            ) from None
        except PermissionError:
            raise HeddleError(
                "you may not reach the daemon's socket", code="forbidden", place=folder.path
            ) from None
        except OSError as problem:
            raise Unavailable(f"cannot connect: {problem.strerror}", place=folder.path) from None
        _, uid, _ = struct.unpack(
            "iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        )
        # A job carries its submitter's environment, which must not go to a stranger.
        if uid not in (0, os.geteuid()):
            raise HeddleError(
                f"this daemon runs without root, so it serves uid {uid} alone",
                "run as that user, or start your own with `heddle up`",
                code="forbidden",
                place=folder.path,
            )
        unless_connected.pop_all()
    return Connection(await asyncio.open_unix_connection(sock=channel))


@contextlib.contextmanager
def _socket_path(folder: Folder) -> Iterator[str]:
    """A socket's address holds 107 bytes, and a folder's path may have more."""
    if not hasattr(os, "O_PATH"):
        raise FileNotFoundError  # The daemon runs only on Linux.
    descriptor = os.open(folder.path, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{SOCKET_NAME}"
    finally:
        os.close(descriptor)


async def dial(login: Login, managers: Sequence[Address]) -> Connection:
    """The first to show a manager's certificate. Each has a head start on the next."""
    tries: dict[asyncio.Task[Connection], Address] = {}
    winner = None
    try:
        for manager in managers:
            tries[asyncio.create_task(_shake_hands(login, manager))] = manager
            is_last = len(tries) == len(managers)
            if winner := await _first_through(tries, None if is_last else HEAD_START_SECONDS):
                return winner.result()
    finally:
        for loser in tries.keys() - {winner}:
            loser.add_done_callback(_discard)
            loser.cancel()
    problems = {manager: attempt.exception() for attempt, manager in tries.items()}
    reasons = "; ".join(f"{manager}: {_describe(why)}" for manager, why in problems.items())
    cause = f"no manager can be reached ({reasons})"
    if all(isinstance(why, ssl.SSLCertVerificationError) for why in problems.values()):
        raise HeddleError(
            cause,
            "the token was not sent; check the address, and where the token is from",
            code="unauthenticated",
        )
    raise Unavailable(cause, "check that one runs and has this `endpoints.https`")


async def _first_through(
    tries: dict[asyncio.Task[Connection], Address], seconds: float | None
) -> asyncio.Task[Connection] | None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while True:
                winner = next((one for one in tries if one.done() and not one.exception()), None)
                running = [one for one in tries if not one.done()]
                if winner or not running:
                    return winner
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
    return None


def _discard(attempt: asyncio.Task[Connection]) -> None:
    if not attempt.cancelled() and not attempt.exception():
        attempt.result().close()


async def _shake_hands(login: Login, manager: Address) -> Connection:
    async with asyncio.timeout(DIAL_SECONDS):
        *hosts, last = await _resolve(manager)
        connect = functools.partial(
            asyncio.open_connection,
            port=manager.port,
            ssl=_trust(login.authority),
            server_hostname=MANAGER_NAME,
        )
        for host in hosts:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(DIAL_SECONDS / (len(hosts) + 1)):
                    return Connection(await connect(host), manager, login.token)
        return Connection(await connect(last), manager, login.token)


async def _resolve(manager: Address) -> list[str]:
    look_up = functools.partial(socket.getaddrinfo, manager.host, None, type=socket.SOCK_STREAM)
    try:
        found = look_up(flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        try:
            found = await asyncio.to_thread(look_up)
        except RuntimeError:  # The program is exiting, and only waits for its calls.
            found = look_up()
    return [str(address[0]) for *_, address in found]


@functools.cache
def _trust(authority: bytes) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.hostname_checks_common_name = False
    context.load_verify_locations(cadata=authority)
    return context


def _describe(problem: BaseException | None) -> str:
    match problem:
        case ssl.SSLCertVerificationError():
            return (
                "its certificate is not that of a manager of your token's cluster: "
                + problem.verify_message
            )
        case TimeoutError():
            return "it does not answer"
        case ssl.SSLError() | socket.gaierror():
            return str(problem)
        case OSError(errno=int(number)):
            return os.strerror(number)
    return str(problem) or "it hung up"
