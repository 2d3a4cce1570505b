"""A release's daemons and etcd, on a stage that shows nothing of this machine."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

STAGE = Path("/srv")
HEDDLE = STAGE / "heddle"
ETCD = "http://127.0.0.1:2379"
CLEAN = {"PATH": "/usr/bin:/usr/sbin", "HOME": str(STAGE)}


def enter_stage(program: Path) -> None:
    """Runs this script again in namespaces of its own, whose processes all end with it."""
    if os.getpid() != 1:
        spaces = ["--mount", "--uts", "--net", "--cgroup", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", ["unshare", *spaces, sys.executable, *sys.argv])
    run("hostname", "localhost")
    run("ip", "link", "set", "lo", "up")
    run("mount", "-t", "tmpfs", "-o", "mode=755", "stage", STAGE)
    # A fresh mount has our own cgroup at its top, so the path to that is not recorded.
    for line in Path("/proc/mounts").read_text().splitlines():
        source, place, kind, options = line.split()[:4]
        if kind in ("cgroup", "cgroup2") and "name=" not in options:
            run("umount", place)
            run("mount", "-t", kind, "-o", options, source, place)
    shutil.copy(program, HEDDLE)
    if (daemons := program.with_name("heddled")).exists():
        shutil.copy(daemons, STAGE)


def run(*command: str | Path, user: str | None = None) -> str:
    return subprocess.run(
        command, env=CLEAN, cwd="/", user=user, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the condition never held")
        time.sleep(0.05)


class Daemon:
    """`heddle up`, `manager` or `agent`, on the folder of that name."""

    def __init__(self, role: str, name: str, config: str, *flags: str) -> None:
        self.folder = STAGE / name
        self.config = STAGE / f"{name}.toml"
        self.config.write_text(config)
        self.arguments = [role, "--config", str(self.config), *flags]
        self.start()

    def start(self) -> None:
        command = [str(HEDDLE), "--dir", str(self.folder), *self.arguments]
        self.process = subprocess.Popen(command, env=CLEAN, cwd="/", stdout=subprocess.PIPE)
        if not self.process.stdout or not self.process.stdout.readline().startswith(b"ready"):
            raise RuntimeError(f"{' '.join(command)} did not start")

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def remove_tasks_and_cgroups(self) -> None:
        """An agent needs its manager for this."""
        if self.process.poll() is not None:
            self.start()
        self.process.send_signal(signal.SIGINT)  # Two signals skip the grace.
        self.stop()

    def reload(self, config: str) -> None:
        self.config.write_text(config)
        self.cli("reload")

    def cli(self, *arguments: str | Path, user: str | None = None) -> str:
        return run(HEDDLE, "--dir", self.folder, *arguments, user=user).strip()

    def json(self, *arguments: str) -> Any:
        return json.loads(self.cli(*arguments, "--json"))

    def http(self, path: str, *flags: str) -> Any:
        socket = self.folder / "heddle.sock"
        url = f"http://localhost{path}"
        return json.loads(run("curl", "-fsS", "--unix-socket", socket, url, *flags))

    def submit(self, name: str, script: str, flags: str = "", user: str | None = None) -> str:
        how = ["--name", name, *flags.split()]
        return self.cli("submit", *how, "--", "sh", "-c", script, user=user)

    def await_output(self, job: str, text: str) -> None:
        wait_until(lambda: text in self.cli("logs", job))

    def await_end(self, job: str) -> None:
        self.http(f"/api/v1/jobs/{job}?wait=true")


def start_etcd() -> None:
    command = ["etcd", f"--data-dir={STAGE}/etcd"]
    subprocess.Popen(command, env=CLEAN, stderr=subprocess.DEVNULL)
    probe = ["curl", "-fs", "-o", os.devnull, f"{ETCD}/health"]
    wait_until(lambda: subprocess.run(probe, env=CLEAN).returncode == 0)


def dump_etcd() -> dict[str, Any]:
    """For each key, the request to etcd's gateway that puts it back."""
    everything = json.dumps({"key": "AA==", "range_end": "AA=="})
    pairs = json.loads(run("curl", "-fsS", f"{ETCD}/v3/kv/range", "-d", everything))["kvs"]
    return {
        base64.b64decode(pair["key"]).decode(): {"key": pair["key"], "value": pair["value"]}
        for pair in pairs
    }
