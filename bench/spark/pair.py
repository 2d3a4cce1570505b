"""How long a short Spark job takes alone, and when a long one already has every core.

Usage: pair.py PATH_TO_HEDDLE [--compare]. With --compare, Spark standalone runs the same pair.
"""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
CORES = len(os.sched_getaffinity(0))
SHORT_TASKS = 4 * CORES
LONG_TASKS = 60 * CORES


@contextlib.contextmanager
def running(command: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with open(log, "ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def wait_until(condition: Callable[[], bool], process: subprocess.Popen[bytes], log: Path) -> None:
    while not condition():
        if process.poll() is not None:
            sys.exit(log.read_text()[-4000:])
        time.sleep(0.1)


@dataclass
class Cluster:
    folder: Path
    flags: list[str]
    heddle: list[str] | None = None

    def command(self, name: str, tasks: int, shares: int) -> list[str]:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.executor.cores": CORES,
            "spark.executor.instances": 1,
            "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
            "spark.yarn.stagingDir": f"file://{self.folder}",
            "spark.yarn.tags": f"heddle.cpu_shares={shares}",
        }
        command = [str(SPARK_HOME / "bin/spark-submit"), "--name", name, *self.flags]
        if self.heddle:  # spark-submit is a JVM on the same cores, so it needs its shares too.
            run = ["run", "--name", f"{name}-submitter", "--cpu-shares", str(shares), "--"]
            command = [*self.heddle, *run, *command]
        for key, value in settings.items():
            command += ["--conf", f"{key}={value}"]
        return [
            *command,
            str(Path(__file__).with_name("burn.py")),
            str(tasks),
            str(self.folder / name),
        ]

    def time_short(self, name: str, while_running: Callable[[], None] | None = None) -> float:
        log = self.folder / f"{name}.log"
        start = time.monotonic()
        with running(self.command(name, SHORT_TASKS, shares=9), log) as short:
            if while_running:
                wait_until((self.folder / name).exists, short, log)
                while_running()
            if short.wait() != 0:
                sys.exit(log.read_text()[-4000:])
        return time.monotonic() - start

    def run_pair(self, title: str, while_both_run: Callable[[], None] | None = None) -> None:
        print(f"\n# {title}: the short job alone", flush=True)
        alone = self.time_short("alone")
        print("# The long job starts; once it has every core, the short one again", flush=True)
        log = self.folder / "long.log"
        with running(self.command("long", LONG_TASKS, shares=1), log) as long:
            wait_until((self.folder / "long").exists, long, log)
            beside = self.time_short("short", while_both_run)
            fate = "was still running" if long.poll() is None else "had ended first"
        print(
            f"{title}: {alone:.1f} s alone, and {beside:.1f} s with the long job, "
            f"which {fate}: {beside / alone:.2f} x",
            flush=True,
        )


def on_heddle(folder: Path, program: str) -> None:
    heddle = [program, "--dir", str(folder / "state")]
    log = folder / "heddle.log"

    def show_split() -> None:
        subprocess.run([*heddle, "top", "--once", "--interval", "2s"], check=True)

    with running([*heddle, "up", "--any-port"], log) as daemon:
        wait_until(lambda: "ready" in log.read_text(), daemon, log)
        subprocess.run([*heddle, "yarn-conf", os.environ["HADOOP_CONF_DIR"]], check=True)
        Cluster(folder, ["--master", "yarn", "--deploy-mode", "cluster"], heddle).run_pair(
            "heddle", show_split
        )


def on_standalone(folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"spark://127.0.0.1:{port}"
    log = folder / "standalone.log"

    def server(name: str, *flags: str) -> list[str]:
        start = [str(SPARK_HOME / "bin/spark-class"), f"org.apache.spark.deploy.{name}"]
        return [*start, "--host", "127.0.0.1", "--webui-port", "0", *flags]

    os.environ["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    with running(server("master.Master", "--port", str(port)), log) as master:
        wait_until(lambda: "New state: ALIVE" in log.read_text(), master, log)
        with running(server("worker.Worker", "--work-dir", str(folder), url), log) as worker:
            wait_until(lambda: "Successfully registered" in log.read_text(), worker, log)
            # Standalone has no cluster mode for Python.
            Cluster(folder, ["--master", url]).run_pair("Spark standalone")


def main() -> None:
    os.environ.update(
        SPARK_HOME=str(SPARK_HOME), SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable
    )
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        os.environ["HADOOP_CONF_DIR"] = f"{ours}/conf"
        on_heddle(Path(ours), sys.argv[1])
        if "--compare" in sys.argv[2:]:
            on_standalone(Path(theirs))


if __name__ == "__main__":
    main()
