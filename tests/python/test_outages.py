"""Restarts, fail-overs and lost answers."""

import concurrent.futures
import contextlib
import json
import os
import shutil
import signal
from pathlib import Path

import heddle
import pytest
from daemons import NODE, PATIENCE, Cluster, Daemon, Relay, etcd, eventually


class Work:
    """A job that is waited for, one that is followed, and a call. All stand at gates."""

    def __init__(self, client: heddle.Client):
        for gate in ("job", "call"):
            os.mkfifo(gate)
        job = client.submit(["sh", "-c", "echo before; cat job"])
        chunks = job.follow()
        assert next(chunks).text == "before\n"
        self.threads = concurrent.futures.ThreadPoolExecutor()
        self.wait = self.threads.submit(job.wait, PATIENCE)
        self.rest = self.threads.submit(lambda: "".join(chunk.text for chunk in chunks))
        self.pool = heddle.Executor(client=client, time_limit=f"{PATIENCE}s")
        self.call = self.pool.submit(lambda: Path("call").read_text())
        eventually(self.call.running)

    def finish(self) -> None:
        later = self.pool.submit(lambda: "later")
        for gate in ("job", "call"):
            Path(gate).write_text("after")
        assert self.wait.result(PATIENCE).state == "succeeded"
        assert self.rest.result(PATIENCE) == self.call.result(PATIENCE) == "after"
        assert later.result(PATIENCE) == "later"
        self.threads.shutdown()


def test_waits_outlast_a_crash_and_give_up_in_the_end(folder: Path) -> None:
    with contextlib.closing(Daemon(folder / "up", "up", NODE)) as daemon:
        work = Work(heddle.Client(daemon.folder))
        hasty = heddle.Client(daemon.folder, patience=0.2)
        daemon.end(signal.SIGKILL)
        try:
            with pytest.raises(heddle.Unavailable, match="after 0.2 s"):
                hasty.job(1).wait()
        finally:
            daemon.start()
        work.finish()


@pytest.mark.skipif(not shutil.which("etcd"), reason="run scripts/install-deps test")
def test_waits_move_from_a_frozen_leader_to_the_next(folder: Path) -> None:
    with contextlib.ExitStack() as stack:
        cluster = Cluster(stack, folder, stack.enter_context(etcd(folder)), managers=2)
        work = Work(
            heddle.Client(managers=cluster.addresses, token=cluster.token, patience=PATIENCE)
        )
        cluster.managers[0].process.send_signal(signal.SIGSTOP)
        work.finish()


def jobs_named(daemon: Daemon, name: str) -> int:
    jobs = json.loads(daemon.cli("jobs", "--all", "--json"))
    return sum(job["name"].startswith(name) for job in jobs)


def test_job_is_not_sent_again_if_its_answer_is_lost(up: Daemon, folder: Path) -> None:
    with contextlib.closing(Relay(folder, up, passes_it_on=True)) as relay:
        with pytest.raises(heddle.Unconfirmed, match="heddle jobs --all"):
            heddle.Client(folder).submit(["true"], name=folder.name)
        assert relay.submissions == jobs_named(up, folder.name) == 1


@pytest.mark.parametrize("was_accepted", [True, False])
def test_call_runs_once_if_the_answer_is_lost(up: Daemon, folder: Path, was_accepted: bool) -> None:
    with contextlib.closing(Relay(folder, up, passes_it_on=was_accepted)):
        with heddle.Executor(client=heddle.Client(folder), name=folder.name) as pool:
            assert pool.submit(abs, -1).result(PATIENCE) == 1
        assert jobs_named(up, folder.name) == 1
