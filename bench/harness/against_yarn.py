"""The same Java clients, and the same Spark, against heddle and Hadoop's two schedulers."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pyspark
import stock_yarn
from daemons import Heddle, Setup
from figures import percentile, report
from processes import Server, output_of, scratch, seconds_of

SIDES = ("heddle", "Capacity", "Fair")
MASTERS, NODES, SLOTS = 100, 800, 125
WARM_UP_S, WINDOW_S, SETTLE_S = 25, 8, 15
WARM_UP_SUBMISSIONS, SUBMISSIONS = 30, 100
CLIENT_JVM = ["-XX:+UseParallelGC", "-Xms1g"]
ANY_NUMBER_OF_MASTERS = (
    '[[queue]]\npath = "root"\nmax_master_share = 1.0\n[[queue]]\npath = "default"'
)

Manager = Heddle | stock_yarn.ResourceManager


def start_heddle(setup: Setup, folder: Path, role: str) -> Heddle:
    heddle = Heddle(setup, folder, role, ANY_NUMBER_OF_MASTERS)
    heddle.run("yarn-conf", folder)
    return heddle


@contextlib.contextmanager
def manager_alone(setup: Setup, side: str, jvm: list[str]) -> Iterator[tuple[Manager, Path]]:
    with scratch() as folder:
        manager: Manager = (
            start_heddle(setup, folder, "manager")
            if side == "heddle"
            else stock_yarn.ResourceManager(setup, folder, side, jvm)
        )
        with closing(manager):
            yield manager, folder


@contextlib.contextmanager
def one_real_node(setup: Setup, side: str) -> Iterator[Path]:
    with scratch() as folder, contextlib.ExitStack() as servers:
        if side == "heddle":
            servers.enter_context(closing(start_heddle(setup, folder, "up")))
        else:
            settings = stock_yarn.node_settings(folder)
            manager = stock_yarn.ResourceManager(
                setup, folder, side, stock_yarn.SMALL_JVM, settings
            )
            servers.enter_context(closing(manager))
            servers.enter_context(closing(stock_yarn.start_node_manager(setup, folder)))
        yield folder


@contextlib.contextmanager
def stand_ins(setup: Setup, conf: Path, mode: str) -> Iterator[Callable[[], int]]:
    """Gives a function that counts the grants so far."""
    command = stock_yarn.java(
        setup, conf, CLIENT_JVM, "Grants", mode, *map(str, (MASTERS, NODES, SLOTS))
    )
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as client:

        def read() -> str:
            assert client.stdout
            return client.stdout.readline() or sys.exit("the stand-ins have failed")

        def granted() -> int:
            print(file=client.stdin, flush=True)
            return int(read().split()[0])

        try:
            read()
            yield granted
        finally:
            client.kill()


class Window(NamedTuple):
    """Grants for each second of the manager's CPU time, and for each second."""

    by_cpu: float
    by_wall: float


def grants_in_a_window(manager: Server, granted: Callable[[], int]) -> Window:
    count, cpu_s, start = granted(), manager.cpu_seconds(), time.monotonic()
    time.sleep(WINDOW_S)
    count = granted() - count
    return Window(count / (manager.cpu_seconds() - cpu_s), count / (time.monotonic() - start))


def windows_of(setup: Setup, manager: Server, conf: Path) -> list[Window]:
    with stand_ins(setup, conf, "churn") as granted:
        time.sleep(WARM_UP_S)
        return [grants_in_a_window(manager, granted) for _ in range(setup.repeats)]


def report_grants(windows: dict[str, list[Window]], aim: float | None = None) -> None:
    by_cpu = {side: [window.by_cpu for window in taken] for side, taken in windows.items()}
    by_wall = {side: [window.by_wall for window in taken] for side, taken in windows.items()}
    report(
        "Containers granted in a second of the manager's CPU", by_cpu, more_is_better=True, aim=aim
    )
    report("Containers granted in a second", by_wall, more_is_better=True)


def grants(setup: Setup) -> None:
    windows = {}
    for side in SIDES:
        with manager_alone(setup, side, stock_yarn.FAST_JVM) as (manager, conf):
            windows[side] = windows_of(setup, manager, conf)
    report_grants(windows, aim=20)


def full_mb(setup: Setup, manager: Server, conf: Path) -> float:
    with stand_ins(setup, conf, "hold") as granted:
        manager.until(lambda: granted() >= NODES * SLOTS, pause_s=0.5)
        time.sleep(SETTLE_S)  # Until all containers are in heartbeats, and the burst is over.
        return manager.resident_mb()


def footprint(setup: Setup) -> None:
    start_ms: dict[str, list[float]] = {side: [] for side in SIDES}
    idle: dict[str, list[float]] = {side: [] for side in SIDES}
    idle_own: dict[str, list[float]] = {side: [] for side in SIDES}
    full: dict[str, list[float]] = {side: [] for side in SIDES}
    peak: dict[str, list[float]] = {side: [] for side in SIDES}
    for _ in range(setup.repeats):
        for side in SIDES:
            with manager_alone(setup, side, stock_yarn.SMALL_JVM) as (manager, conf):
                start_ms[side].append(1000 * manager.start_s)
                time.sleep(1)
                idle[side].append(manager.resident_mb())
                idle_own[side].append(manager.own_mb())
                full[side].append(full_mb(setup, manager, conf))
                peak[side].append(manager.peak_mb())
    report("Time to start, in ms", start_ms, more_is_better=False, aim=10)
    report("The idle manager's memory, in MB", idle, more_is_better=False, aim=10)
    report("The part of it that is not mapped files", idle_own, more_is_better=False)
    report(f"Its memory with {NODES * SLOTS:,} containers", full, more_is_better=False, aim=10)
    report("Its peak on the way there", peak, more_is_better=False)


def first_container(setup: Setup) -> None:
    times = {}
    for side in SIDES:
        with one_real_node(setup, side) as conf:
            os.mkfifo(conf / "fifo")
            count = str(WARM_UP_SUBMISSIONS + SUBMISSIONS)
            client = stock_yarn.java(
                setup, conf, stock_yarn.SMALL_JVM, "FirstContainer", conf / "fifo", count
            )
            times[side] = [float(line) for line in output_of(client).split()][WARM_UP_SUBMISSIONS:]
    title = "From submission until the first container runs, in ms"
    report(title, times, more_is_better=False, aim=20)
    tails = {side: [percentile(samples, 99)] for side, samples in times.items()}
    report("The same, at the 99th percentile", tails, more_is_better=False, aim=20)


def run_spark_job(conf: Path) -> None:
    home = Path(pyspark.__file__).parent
    settings = {
        "spark.executor.instances": 1,
        "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.yarn.appMasterEnv.PYSPARK_PYTHON": sys.executable,
        "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
        "spark.yarn.jars": f"local:{home}/jars/*",
        "spark.yarn.report.interval": "100ms",
        "spark.yarn.stagingDir": f"file://{conf}",
    }
    command: list[str | Path] = [
        home / "bin/spark-submit",
        "--master=yarn",
        "--deploy-mode=cluster",
    ]
    command += [f"--conf={name}={value}" for name, value in settings.items()]
    command += [Path(__file__).parents[1] / "spark/burn.py", "2", conf / "marker"]
    env = {"HADOOP_CONF_DIR": str(conf), "SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable}
    output_of(command, os.environ | env)


def spark(setup: Setup) -> None:
    """The sides take turns, since a machine's speed can drift by more than they differ."""
    times: dict[str, list[float]] = {side: [] for side in SIDES}
    for _ in range(setup.repeats):
        for side in SIDES:
            with one_real_node(setup, side) as conf:
                run_spark_job(conf)  # To warm the servers up.
                times[side].append(seconds_of(lambda: run_spark_job(conf)))
    report("A small Spark job, end to end, in seconds", times, more_is_better=False, aim=1)
