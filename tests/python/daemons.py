"""Real daemons on loopback, and a relay that loses answers."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PATIENCE = 120
NODE = '[local]\ncores = 4\nmemory = "8GiB"\nmax_log_size = "1MiB"\n'
QUEUES = '[[queue]]\npath = "default"\npreempt_after = "1ms"\n'


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def cli(*arguments: str | Path, input: str = "") -> str:
    command = [os.environ["HEDDLE"], *arguments]
    # Without what readline has set behind Python's back.
    return subprocess.check_output(
        command, input=input, env=os.environ, text=True, timeout=PATIENCE
    ).strip()


class Daemon:
    def __init__(self, folder: Path, role: str, config: str, *flags: str):
        self.folder = folder
        self.config = folder.with_suffix(".toml")
        self.config.write_text(config)
        self.command = [os.environ["HEDDLE"], role, "--dir", str(folder), "--any-port", *flags]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [*self.command, "--config", self.config], stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout and self.process.stdout.readline().startswith("ready")

    def end(self, by: signal.Signals) -> None:
        self.process.send_signal(by)
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate(timeout=PATIENCE)

    def close(self) -> None:
        if self.process.poll() is None:
            self.end(signal.SIGTERM)

    def cli(self, *arguments: str) -> str:
        return cli(*arguments, "--dir", self.folder)

    def status(self) -> Any:
        return json.loads(self.cli("status", "--json"))


class Cluster:
    """Managers, and one agent."""

    def __init__(self, stack: contextlib.ExitStack, folder: Path, config: str, managers: int):
        self.managers = []
        for number in range(managers):
            self.managers.append(Daemon(folder / f"m{number}", "manager", config))
            stack.callback(self.managers[-1].close)
        first = self.managers[0]
        eventually(lambda: first.status()["role"] == "leader")
        self.addresses = ",".join(one.status()["endpoints"]["https"] for one in self.managers)
        self.token = first.cli("token", "create")
        join = ["--join", ",".join(one.status()["endpoints"]["agents"] for one in self.managers)]
        join += ["--token", first.cli("join-token"), "--name", "n1"]
        self.agent = Daemon(folder / "agent", "agent", NODE, *join)
        stack.callback(self.agent.close)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def etcd(folder: Path) -> Iterator[str]:
    """Gives the managers' config."""
    client, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    flags = [f"--{side}-client-urls={client}" for side in ("listen", "advertise")]
    flags += [f"--{side}-peer-urls={peer}" for side in ("listen", "initial-advertise")]
    flags += [f"--initial-cluster=default={peer}", f"--data-dir={folder}/etcd"]
    flags += ["--heartbeat-interval=20", "--election-timeout=200"]
    with subprocess.Popen(["etcd", *flags], stderr=subprocess.DEVNULL) as process:
        try:
            yield f'[etcd]\nendpoints = ["{client}"]\n'
        finally:
            process.kill()


class Relay:
    """Stands before a daemon's socket, and hangs up on the first submission."""

    def __init__(self, folder: Path, daemon: Daemon, *, passes_it_on: bool):
        self.submissions = 0
        self._daemon = daemon
        self._passes_it_on = passes_it_on
        self._listener = socket.create_server(str(folder / "heddle.sock"), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                threading.Thread(target=self._relay, args=[near], daemon=True).start()

    def _relay(self, near: socket.socket) -> None:
        with near, socket.socket(socket.AF_UNIX) as far, contextlib.suppress(OSError):
            far.connect(str(self._daemon.folder / "heddle.sock"))
            with near.makefile("rb") as requests, far.makefile("rb") as answers:
                while request := _message(requests):
                    is_submission = request.startswith(
                        (b"POST /api/v1/jobs ", b"POST /api/v1/jobs?")
                    )
                    self.submissions += is_submission
                    is_lost = is_submission and self.submissions == 1
                    if is_lost and not self._passes_it_on:
                        return
                    far.sendall(request)
                    answer = _message(answers)
                    if is_lost:
                        return
                    near.sendall(answer)


def _message(stream: Any) -> bytes:
    head, length = b"", 0
    while (line := stream.readline()).strip():
        head += line
        if line.lower().startswith(b"content-length:"):
            length = int(line.split()[1])
    return bytes(head + line + stream.read(length))
