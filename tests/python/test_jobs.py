"""Submitting, waiting, logs and cancelling."""

import asyncio
import importlib.resources
import json
import multiprocessing
import os
import pickle
import sys
from datetime import timedelta
from pathlib import Path

import heddle
import pytest
from daemons import PATIENCE, Daemon, cli, eventually


def test_wheel_is_typed_and_has_the_programs_version() -> None:
    assert importlib.resources.files(heddle).joinpath("py.typed").is_file()
    assert cli("--version").split()[1] == heddle.__version__


def test_job_runs_and_its_output_is_read(up: Daemon) -> None:
    script = r"echo task $HEDDLE_INDEX; printf 'caf\351' >&2"
    job = heddle.submit(["sh", "-c", script], count=2, name="pair", time_limit=timedelta(hours=1))
    status = job.wait(PATIENCE, check=True)
    assert (status.name, status.state, status.exit_status) == ("pair", "succeeded", 0)
    assert status.raw["time_limit_seconds"] == 3600
    assert heddle.job(job.id).logs().stdout == "task 0\ntask 1\n"
    assert job.logs(group="main", index=1).stderr_bytes == b"caf\xe9"
    assert [(task.index, task.exit_code) for task in job.tasks()] == [(0, 0), (1, 0)]


def test_job_inherits_what_the_commands_does(
    up: Daemon, folder: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # Every name that the command's source has, so that its lists and ours cannot drift apart.
    top = Path(__file__).parents[2] / "src"
    source = (top / "cli/job_document.cpp").read_text() + (
        top / "agent/gang_variables.h"
    ).read_text()
    names = [word for word in source.split('"') if word.isidentifier() and word.isupper()]
    assert {"DISPLAY", "MASTER_ADDR"} < set(names)
    for name in (*names, "HEDDLE_TOKEN", "LATIN"):
        monkeypatch.setenv(name, os.fsdecode(b"caf\xe9"))
    (folder / "below").mkdir()
    script = "pwd; umask; ulimit -a; env | grep -avE '^(HEDDLE_(JOB|ATTEMPT_ID)|TMPDIR)=' | sort"
    earlier = os.umask(0o027)
    try:
        ours = heddle.submit(["sh", "-c", script], workdir=Path("below"), env={"TMUX": 1})
        theirs = heddle.job(cli("submit", "--workdir=below", "-eTMUX=1", "--", "sh", "-c", script))
    finally:
        os.umask(earlier)
    for job in (ours, theirs):
        job.wait(PATIENCE, check=True)
    assert not set(ours.logs().stdout.splitlines()) ^ set(theirs.logs().stdout.splitlines())
    assert ours.logs().stdout.startswith(f"{folder}/below\n0027\n")
    assert b"\nLATIN=caf\xe9\n" in ours.logs().stdout_bytes


def test_document_may_have_several_groups(remote: heddle.Client) -> None:
    groups = [{"name": name, "command": ["echo", name]} for name in ("a", "b")]
    job = remote.submit_document({"group": groups})
    job.wait(PATIENCE, check=True)
    assert job.logs(group="b").stdout == "b\n"


def test_refusal_has_the_apis_cause_and_remedy(remote: heddle.Client) -> None:
    with pytest.raises(heddle.HeddleError) as refusal:
        remote.submit(["true"], memory="4GB")
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.code, error.place) == ("invalid", "group[0].memory")
    assert "4GB" in error.cause and error.remedy and error.remedy in str(error)
    with pytest.raises(heddle.HeddleError, match="memroy"):
        remote.submit(["true"], memroy="1GiB")  # type: ignore[call-arg]
    with pytest.raises(TypeError, match="list of arguments"):
        remote.submit("echo hello")
    with pytest.raises(heddle.HeddleError) as refusal:
        remote.job(999_999).wait()
    assert refusal.value.code == "not_found"


def test_failure_is_raised_only_on_request(remote: heddle.Client) -> None:
    job = remote.submit(["sh", "-c", "exit 3"])
    assert job.wait(PATIENCE).exit_status == 3
    with pytest.raises(heddle.JobFailed, match="status 3") as failure:
        job.wait(check=True)
    assert failure.value.status.state == "failed"


def test_job_that_cannot_start_warns_says_why_and_is_cancelled(remote: heddle.Client) -> None:
    with pytest.warns(heddle.HeddleWarning):
        job = remote.submit(["true"], memory="1TiB")
    with pytest.raises(TimeoutError, match=f"job {job.id} has not ended"):
        job.wait(0.01)
    assert job.status().why
    job.cancel()
    assert job.wait(PATIENCE).state == "cancelled"
    job.cancel()


def test_output_is_followed_while_the_job_runs(remote: heddle.Client) -> None:
    os.mkfifo("gate")
    job = remote.submit(["sh", "-c", r"printf 'caf\303'; cat gate; printf '\251'"])
    chunks = job.follow()
    assert next(chunks).text == "caf"
    Path("gate").write_text("")
    assert [chunk.text for chunk in chunks] == ["é"]
    assert job.status().state == "succeeded"


def test_logs_are_whole_or_say_that_they_are_not(remote: heddle.Client) -> None:
    fits, overflows = (remote.submit(["seq", last]) for last in ("70000", "400000"))
    fits.wait(PATIENCE)
    assert fits.logs().stdout.split() == [str(n + 1) for n in range(70000)]
    assert fits.logs(tail=1).stdout == "70000\n"
    overflows.wait(PATIENCE)
    with pytest.raises(heddle.IncompleteLogs, match="max_log_size"):
        overflows.logs()
    with pytest.raises(heddle.IncompleteLogs):
        list(overflows.follow())
    rest = overflows.logs(partial=True)
    assert rest.missing and rest.stdout.endswith("\n400000\n")


def test_works_inside_an_event_loop_and_after_a_fork(up: Daemon) -> None:
    job = heddle.submit([sys.executable, "-c", "pass"])

    async def cell() -> str:
        return job.wait(PATIENCE).state

    assert asyncio.run(cell()) == "succeeded"
    child = multiprocessing.get_context("fork").Process(target=job.wait, args=[PATIENCE])
    child.start()
    eventually(lambda: child.exitcode is not None)
    assert child.exitcode == 0
    assert job.status().raw["id"] == json.loads(cli("show", job.id, "--json"))["id"]
