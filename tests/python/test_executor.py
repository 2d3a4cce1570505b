"""Calls on an agent, over HTTPS."""

import concurrent.futures
import json
import linecache
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cloudpickle
import heddle
import pytest
from daemons import PATIENCE, Daemon, cli, eventually

# Or each task would import this module, and pytest with it.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


@pytest.fixture
def pool(remote: heddle.Client) -> Iterator[heddle.Executor]:
    with heddle.Executor(client=remote, memory="256MiB", time_limit=f"{PATIENCE}s") as made:
        yield made


def job_of(future: heddle.Future[object]) -> heddle.Job:
    eventually(lambda: future.job)
    assert future.job
    return future.job


def pass_gate() -> str:
    return Path("gate").read_text()


def test_script_uses_its_own_functions_classes_and_modules(up: Daemon, folder: Path) -> None:
    (folder / "project").mkdir()
    (folder / "project/helper.py").write_text("def double(x): return 2 * x")
    (folder / "binascii.py").write_text("raise SystemExit('planted')")
    (folder / "project/main.py").write_text("""
import dataclasses, heddle, helper

@dataclasses.dataclass
class Point:
    x: int

def move(point, by):
    return Point(helper.double(point.x) + by)

pool = heddle.Executor(workdir=".")
print(pool.submit(move, Point(2), by=1).result() == Point(5))
pool.submit(lambda: "waited for").add_done_callback(lambda future: print(future.result()))
""")
    ran = subprocess.run(
        [sys.executable, "project/main.py"], capture_output=True, text=True, timeout=PATIENCE
    )
    assert (ran.stdout, ran.stderr) == ("True\nwaited for\n", "")


def test_map_keeps_the_order(pool: heddle.Executor) -> None:
    assert list(pool.map(lambda a, b: a * b, range(4), range(9))) == [0, 1, 4, 9]
    assert list(pool.map(str, range(1000), chunksize=300)) == [str(n) for n in range(1000)]
    assert list(pool.map(str, [])) == []


def test_result_is_apart_from_all_that_is_printed(pool: heddle.Executor) -> None:
    def noisy() -> str:
        print("one")
        os.write(1, b"two\n")
        os.system("echo three; cat")
        if os.fork() == 0:
            return "of the child"
        os.wait()
        return "of the call"

    future = pool.submit(noisy)
    assert future.result() == "of the call"
    assert future.job and future.job.logs().stderr == "one\ntwo\nthree\n"


def test_values_may_be_larger_than_a_request_or_a_log(pool: heddle.Executor) -> None:
    data = os.urandom(9 << 20)
    assert pool.submit(lambda given: given[::-3], data).result() == data[::-3]


def test_exception_comes_with_its_traceback(pool: heddle.Executor) -> None:
    def look_up() -> int:
        return {"a": 1}["b"]

    future = pool.submit(look_up)
    with pytest.raises(KeyError, match="b") as raised:
        future.result()
    assert isinstance(raised.value.__cause__, heddle.RemoteTraceback)
    assert 'in look_up\n    return {"a": 1}["b"]' in str(raised.value.__cause__)
    assert future.job and future.job.status().state == "failed"


def test_traceback_quotes_a_notebooks_cell(pool: heddle.Executor) -> None:
    name, source = "/no/such/cell.py", "def divide(x): return 1 / x\n"
    linecache.cache[name] = (0, None, [source], name)  # As IPython does.
    cell: dict[str, Any] = {"__name__": "__main__"}
    exec(compile(source, name, "exec"), cell)
    error = pool.submit(cell["divide"], 0).exception()
    assert isinstance(error, ZeroDivisionError) and source in str(error.__cause__)


def test_what_cannot_be_pickled_is_named(pool: heddle.Executor) -> None:
    def raise_a_lock() -> None:
        raise ValueError(threading.Lock())

    with pytest.raises(TypeError, match="cannot pickle"):
        pool.submit(print, threading.Lock())
    result, exception = pool.submit(lambda: threading.Lock()), pool.submit(raise_a_lock)
    with pytest.raises(TypeError, match="its result cannot be pickled"):
        result.result()
    with pytest.raises(heddle.HeddleError, match="cannot be sent back: ValueError"):
        exception.result()


def death_of(call: Callable[[], object], pool: heddle.Executor) -> heddle.TaskDied:
    with pool:
        error = pool.submit(call).exception()
    assert isinstance(error, heddle.TaskDied)
    return error


def test_death_by_memory(remote: heddle.Client, up: Daemon) -> None:
    limits = up.status()["enforcement"]["capabilities"]
    if not all(one["enforced"] for one in limits if "memory" in one["name"].lower()):
        pytest.skip("memory is not limited here")
    error = death_of(lambda: len(b"x" * (1 << 28)), heddle.Executor(client=remote, memory="64MiB"))
    assert error.reason == "out_of_memory" and "more `memory`" in str(error)


def test_death_by_time_limit(remote: heddle.Client) -> None:
    error = death_of(signal.pause, heddle.Executor(client=remote, time_limit="300ms"))
    assert error.reason == "time_limit"


def test_death_by_itself(remote: heddle.Client) -> None:
    def leave() -> None:
        print("farewell")
        os._exit(0)

    error = death_of(leave, heddle.Executor(client=remote))
    assert "gave no result" in str(error) and "farewell" in error.__notes__[0]
    error = death_of(print, heddle.Executor(client=remote, python="/no/python"))
    assert "/no/python" in str(error)


def test_refused_job_fails_its_future(remote: heddle.Client) -> None:
    with heddle.Executor(client=remote, queue="none") as pool:
        error = pool.submit(print).exception()
    assert isinstance(error, heddle.HeddleError) and "none" in error.cause


def test_running_call_is_cancelled_through_its_job(pool: heddle.Executor) -> None:
    future: heddle.Future[object] = pool.submit(signal.pause)
    eventually(future.running)
    assert not future.cancel()
    job_of(future).cancel()
    error = future.exception()
    assert isinstance(error, heddle.TaskDied) and error.reason == "cancelled"


def test_queued_calls_need_no_threads_and_are_cancelled(remote: heddle.Client) -> None:
    before = threading.active_count()
    pool = heddle.Executor(40, client=remote, memory="1TiB")
    with pytest.warns(heddle.HeddleWarning):
        futures: list[heddle.Future[object]] = [pool.submit(print) for _ in range(50)]
        jobs = [job_of(future) for future in futures[:40]]
        assert threading.active_count() <= before + 1
        assert futures[40].job is None
        assert futures[0].cancel()
        assert concurrent.futures.wait(futures[:1], timeout=PATIENCE).done
        jobs.append(job_of(futures[40]))
        pool.shutdown(cancel_futures=True)
    assert all(future.cancelled() for future in futures)
    assert {job.status().state for job in jobs} == {"cancelled"}
    with pytest.raises(RuntimeError):
        pool.submit(print)


def test_shutdown_spares_the_call_that_runs(remote: heddle.Client) -> None:
    os.mkfifo("gate")
    pool = heddle.Executor(1, client=remote)
    first, second = pool.submit(pass_gate), pool.submit(pass_gate)
    eventually(first.running)
    pool.shutdown(wait=False, cancel_futures=True)
    Path("gate").write_text("through")
    assert first.result(PATIENCE) == "through" and second.cancelled()


def test_ctrl_c_cancels_the_call_that_runs(remote: heddle.Client) -> None:
    with pytest.raises(KeyboardInterrupt), heddle.Executor(client=remote) as pool:
        future: heddle.Future[object] = pool.submit(signal.pause)
        eventually(future.running)
        raise KeyboardInterrupt
    assert job_of(future).wait(PATIENCE).state == "cancelled"


def test_callback_may_use_the_cluster(pool: heddle.Executor) -> None:
    states = []
    future: heddle.Future[object] = pool.submit(print)
    future.add_done_callback(lambda _: states.append(job_of(future).status().state))
    pool.shutdown()
    assert states == ["succeeded"]


def test_preempted_call_runs_again(up: Daemon) -> None:
    def work() -> str:
        if os.environ["HEDDLE_ATTEMPT"] == "1":
            Path("begun").touch()
            signal.pause()
        return os.environ["HEDDLE_ATTEMPT"]

    with heddle.Executor(memory="8GiB", time_limit=f"{PATIENCE}s") as pool:
        future: heddle.Future[object] = pool.submit(work)
        eventually(Path("begun").exists)
        heddle.submit(["true"], priority=5)
        assert future.result() == "2"
    assert json.loads(cli("show", job_of(future).id, "--json"))["preemptions"] == 1
