"""Where requests go. The rules are those of the command, in src/client."""

import base64
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from .errors import HeddleError
from .values import StrPath

SOCKET_NAME = "heddle.sock"
MACHINE_FOLDER = "/var/lib/heddle"
HTTPS_PORT = 8090
TOKEN_PREFIX = "heddle-user-"
CHECKSUM_BYTES = 4


@dataclass(frozen=True)
class Folder:
    """A state folder on this machine."""

    path: str

    def __str__(self) -> str:
        return self.path


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Login:
    managers: tuple[Address, ...]
    token: str = field(repr=False)
    authority: bytes = field(repr=False)  # Its certificate, in DER.

    def __str__(self) -> str:
        return ",".join(map(str, self.managers))


Destination = Folder | Login


def find(folder: StrPath | None, managers: str | None, token: str | None) -> Destination:
    if folder is not None:
        if managers or token:
            raise HeddleError("`dir` is for a daemon on this machine", "leave out the login")
        return Folder(os.path.abspath(folder))
    managers = managers or os.environ.get("HEDDLE_MANAGER")
    if not managers and not token and (named := os.environ.get("HEDDLE_DIR")):
        return Folder(os.path.abspath(named))
    any_token = token or os.environ.get("HEDDLE_TOKEN")
    if managers and any_token:
        return _login(managers, any_token)
    if saved := _saved_login():
        return _login(managers or saved[0], any_token or saved[1])
    if managers:
        raise HeddleError(
            "a manager is named, but there is no token",
            "set HEDDLE_TOKEN to one from `heddle token create`, or run `heddle login`",
        )
    if token:
        raise HeddleError("there is a token, but no manager is named", 'give managers="HOST:PORT"')
    return Folder(_default_folder())


def _xdg_folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(f"~/{in_home}"), "heddle")


def _default_folder() -> str:
    own = _xdg_folder("XDG_STATE_HOME", ".local/state")
    has_own = os.path.exists(own / SOCKET_NAME)
    if os.geteuid() == 0 or (not has_own and os.path.exists(f"{MACHINE_FOLDER}/{SOCKET_NAME}")):
        return MACHINE_FOLDER
    return str(own)


def _saved_login() -> tuple[str, str] | None:
    path = _xdg_folder("XDG_CONFIG_HOME", ".config") / "login.json"
    # Under sudo or su, HOME may be another user's, whose login must not steer this one's jobs.
    if not os.path.exists(path) or path.stat().st_uid != os.geteuid():
        return None
    try:
        match json.loads(path.read_bytes()):
            case {"managers": str(managers), "token": str(token)}:
                return managers, token
    except (OSError, ValueError):
        pass  # The parser's own error holds the token.
    raise HeddleError(
        "the saved login is damaged",
        "run `heddle login` again, or `heddle logout`",
        place=str(path),
    )


def _login(managers: str, token: str) -> Login:
    token = "".join(token.split())
    return Login(tuple(map(_address, managers.split(","))), token, _authority_in(token))


def _address(written: str) -> Address:
    try:
        url = urlsplit("//" + written.strip().removeprefix("https://").removesuffix("/"))
        if url.hostname and not url.path:
            return Address(url.hostname, url.port or HTTPS_PORT)
    except ValueError:
        pass
    raise HeddleError(
        f"{written!r} is not a manager's address",
        "write HOST:PORT, as in `endpoints.https` of `heddle status --json` there",
    )


def _authority_in(token: str) -> bytes:
    """src/auth/wire/token_text.cpp has the format."""
    if not token.startswith(TOKEN_PREFIX):
        raise HeddleError(
            f"this is not a user's token, which starts with {TOKEN_PREFIX}",
            "get one with `heddle token create` on a manager's machine",
        )
    try:
        raw = base64.urlsafe_b64decode(token.removeprefix(TOKEN_PREFIX) + "==")
    except ValueError:
        raw = b""
    content, checksum = raw[:-CHECKSUM_BYTES], raw[-CHECKSUM_BYTES:]
    if hashlib.sha256(TOKEN_PREFIX.encode() + content).digest()[:CHECKSUM_BYTES] != checksum:
        raise HeddleError("the token is cut short or changed", "copy all of it again")
    for _field in ("id", "secret"):
        content = content[1 + content[0] :]
    return content
