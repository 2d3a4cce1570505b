"""A job's JSON, with what it inherits from the caller as in src/cli/job_document.cpp.

The manager checks the keys and their values.
"""

import os
import re
import resource
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypedDict

from .errors import HeddleError
from .values import Json, StrPath, to_json

Scope = Literal["node", "rack", "zone"]


class _GroupOptions(TypedDict, total=False):
    memory: str
    cores: float
    resources: Mapping[str, float]
    labels: Sequence[str]
    tags: Sequence[str]
    avoid: Sequence[str]
    with_: Sequence[str]
    spread: Scope
    max_per_node: int
    prefer_nodes: Sequence[str]
    preempt_cost: float


class Options(_GroupOptions, total=False):
    """A job file's keys, such as memory="4GiB", time_limit="2h" or resources={"gpu": 1}."""

    name: str
    queue: str
    priority: int
    cpu: Literal["reserved", "shared", "idle"]
    cpu_shares: int
    cpu_cap: float
    time_limit: str | timedelta
    retries: int
    gang: bool
    fence: bool
    near: Scope
    prefer_near: Scope
    grace: str | timedelta
    notice_signal: str
    io_read_limit: str
    io_write_limit: str
    max_processes: int
    workdir: StrPath
    umask: int
    rlimits: Mapping[str, int | str]
    env: Mapping[str, StrPath | int]


# These name the caller's machine, or sockets and folders of its login, which a job outlasts. And a
# job that needs the caller's token must be given it on purpose.
LEFT_BEHIND = re.compile(
    "HOST|HOSTNAME|TMPDIR|TMP|TEMP|TEMPDIR|XDG_RUNTIME_DIR|XDG_SEAT|XDG_VTNR|XDG_SESSION_.*"
    "|DBUS_SESSION_BUS_ADDRESS|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY"
    "|SSH_AGENT_PID|SSH_AUTH_SOCK|SSH_CLIENT|SSH_CONNECTION|SSH_TTY|GPG_TTY|STY|TMUX|TMUX_PANE"
    "|INVOCATION_ID|JOURNAL_STREAM|NOTIFY_SOCKET|HEDDLE_MANAGER|HEDDLE_TOKEN"
)
# A job that a gang's member submits has no place in that gang, and must not take its port.
OF_A_GANG = re.compile(
    "HEDDLE_PEERS|HEDDLE_RANK|HEDDLE_SIZE|RANK|WORLD_SIZE|LOCAL_RANK|LOCAL_WORLD_SIZE"
    "|GROUP_RANK|NODE_RANK|MASTER_ADDR|MASTER_PORT"
)
RLIMITS = {
    "core": resource.RLIMIT_CORE,
    "fsize": resource.RLIMIT_FSIZE,
    "memlock": resource.RLIMIT_MEMLOCK,
    "nofile": resource.RLIMIT_NOFILE,
    "stack": resource.RLIMIT_STACK,
}


def of_command(command: Sequence[StrPath], count: int, options: Mapping[str, Any]) -> Json:
    if isinstance(command, str | bytes):
        raise TypeError('a command is a list of arguments; for a shell, write ["sh", "-c", "..."]')
    group: Json = {"command": command, "count": count}
    job: Json = {"group": [group]}
    for key, value in options.items():
        (group if key in _GroupOptions.__annotations__ else job)[key.removesuffix("_")] = value
    return job


def inherit(keys: Mapping[str, Any]) -> Json:
    """The job as the API takes it, on top of the caller's folder, limits and environment."""
    job = {key: value for key, value in keys.items() if value is not None}
    env = _own_environment()
    workdir = os.fspath(job.get("workdir", ""))
    if workdir:
        job["workdir"] = env["PWD"] = workdir if os.path.isabs(workdir) else f"{_here()}/{workdir}"
    else:
        job["workdir"] = _here()
    job["env"] = {**env, **job.get("env", {})}
    job["rlimits"] = {**_own_rlimits(), **job.get("rlimits", {})}
    job.setdefault("umask", _own_umask())
    return {key: _plain(value) for key, value in job.items()}


def _plain(value: Any) -> Any:
    match value:
        case str() | bytes() | os.PathLike():
            return to_json(value)
        case timedelta():
            return f"{round(value / timedelta(milliseconds=1))}ms"
        case Mapping():
            return {key: _plain(member) for key, member in value.items()}
        case Sequence() | set() | frozenset():
            return [_plain(member) for member in value]
    return value


def _here() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise HeddleError("the current folder no longer exists", "go to one that does") from None


def _own_environment() -> dict[str, str]:
    env = os.environ.copy()
    return {
        name: value
        for name, value in env.items()
        if name
        and isinstance(to_json(name), str)
        and not LEFT_BEHIND.fullmatch(name)
        and not ("HEDDLE_RANK" in env and OF_A_GANG.fullmatch(name))
    }


def _own_rlimits() -> dict[str, int | str]:
    soft = {name: resource.getrlimit(number)[0] for name, number in RLIMITS.items()}
    return {name: "unlimited" if n == resource.RLIM_INFINITY else n for name, n in soft.items()}


def _own_umask() -> int:
    # To ask with os.umask() changes it for a moment, for the other threads too.
    try:
        with open("/proc/self/status", "rb") as status:
            return next(int(line.split()[1], 8) for line in status if line.startswith(b"Umask:"))
    except (OSError, StopIteration):
        mask = os.umask(0o077)
        os.umask(mask)
        return mask
