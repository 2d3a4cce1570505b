"""Has a release write the fixtures that every later one must read. See README.md beside this."""

import argparse
import json
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from processes import (
    ETCD,
    HEDDLE,
    STAGE,
    Daemon,
    dump_etcd,
    enter_stage,
    run,
    start_etcd,
    wait_until,
)

TESTS = Path(__file__).resolve().parents[1]
LONGEST = "3650d"  # No duration may be longer.

HISTORY = f"""\
[history]
keep = "{LONGEST}"
keep_audit = "{LONGEST}"
keep_usage = "{LONGEST}"
"""

NODE = """\
[local]
name = "n1"
cores = 4
memory = "16GiB"
resources = { gpu = 2 }
labels = ["ssd"]
rack = "r1"
zone = "east"
max_log_size = "4KiB"
min_free_disk = "1MiB"
"""

# Answers that follow the clock, the ports or the scheduler's wording, and not what is stored.
UNSTEADY = {
    *("aged_priority", "last_tick_at", "next_tick_at", "runs_out_at", "elapsedTime"),
    *("tracking_url", "trackingUrl", "amContainerLogs", "amHostHttpAddress", "clusterId"),
    *("why", "description", "share", "queueUsagePercentage", "clusterUsagePercentage"),
}
UNSTEADY_WHILE_RUNNING = {"memorySeconds", "vcoreSeconds", "resourceSecondsMap", "diagnostics"}


def cluster_config(interval: str = "1h", allowance_every: str = LONGEST) -> str:
    """Unfinished jobs are all in `live`, so the use of the other queues stands still."""
    return f"""\
queue = [
  {{ path = "default", budget = 1000, rate = 10 }},
  {{ path = "prod", budget = 2000, rate = 30, min = "100%", preempt_after = "0s" }},
  {{ path = "live", budget = 3000 }},
]

[cluster]
max_priority = 10

[manager]
certificate_lifetime = "{LONGEST}"

[market]
interval = "{interval}"
allowance = 5
allowance_every = "{allowance_every}"

{HISTORY}"""


def join_nodes(manager: Daemon, token: str) -> Daemon:
    """Returns the node that works. Another is drained, and a third is lost."""

    def join(name: str, config: str) -> Daemon:
        flags = ["--join", "127.0.0.1:8031", "--token", token, "--name", name]
        return Daemon("agent", name, config, *flags)

    spare = "[local]\ncores = 1\nmemory = '1GiB'\ncgroups = false\ndetect_gpus = false\n"
    drained = join("drained", spare)
    manager.cli("node", "drain", "drained")
    drained.stop(signal.SIGKILL)
    join("lost", spare).stop()
    return join("n1", NODE)


def open_market(manager: Daemon) -> None:
    """Credits come before all charges, so their balances stay when old charges are summed."""
    wait_until(lambda: "allowance" in manager.cli("budget", "ledger", "default"))
    manager.reload(cluster_config(interval="500ms"))
    manager.cli("budget", "add", "default", "12.345678")
    manager.cli("budget", "rate", "prod", "45")


def sign_in(manager: Daemon) -> str:
    """Returns a session's token, and leaves a code unused."""
    code, _ = (manager.http("/api/v1/sessions", "-d", "{}")["code"] for _ in range(2))
    return str(manager.http("/api/v1/sessions/redeem", "-d", json.dumps({"code": code}))["token"])


def make_secrets(manager: Daemon) -> dict[str, str]:
    revoked = manager.json("token", "create", "--ttl", "90d")
    manager.cli("token", "revoke", revoked["id"])
    return {
        "join": manager.cli("join-token", "--ttl", LONGEST),
        "user": manager.cli("token", "create", "--user", "nobody"),
        "revoked": revoked["token"],
        "session": sign_in(manager),
    }


def finish_plain_jobs(daemon: Daemon) -> None:
    every_limit = (
        "--cores 0.5 --memory 64MiB --cpu-cap 1.5 --resources gpu=1 --labels ssd --priority 3 "
        "--time-limit 2h --grace 2s --notice-signal USR1 --max-processes 50 --tags a --avoid b "
        "--io-read-limit 100MiB --io-write-limit 200MiB --preempt-cost 2 --env LATIN=caf\udce9"
    )
    for name, script, flags in (
        ("succeeded", r"printf 'caf\351\n'; echo aside >&2", every_limit),
        ("failed", "echo attempt $HEDDLE_ATTEMPT; exit 3", "--retries 1"),
        ("retried", "[ $HEDDLE_ATTEMPT = 2 ] || kill -9 $$", "--retries 2 --cpu idle"),
        ("timed-out", "exec sleep 1000", "--time-limit 600ms"),
        ("gang", "echo $HEDDLE_INDEX", "--gang --count 2 --near rack --fence"),
        ("capped", "seq 3000", ""),
    ):
        daemon.await_end(daemon.submit(name, script, flags))

    cancelled = daemon.submit("cancelled", "echo ready; exec sleep 1000", user="nobody")
    daemon.await_output(cancelled, "ready")
    daemon.cli("set", cancelled, "--priority", "2", "--cpu-shares", "9")
    daemon.cli("cancel", cancelled)


def preempt(manager: Daemon) -> None:
    script = f"[ $HEDDLE_ATTEMPT = 2 ] && exit; {HEDDLE} task checkpointed; echo ready; sleep 1000"
    victim = manager.submit("preempted", script, "--memory 16GiB")
    manager.await_output(victim, "ready")
    manager.submit("taker", "true", "--queue prod")
    manager.await_end(victim)


def submit_application(manager: Daemon, source: str, first_attempt_only: bool = False) -> str:
    """Runs one of the Spark tests' programs on Hadoop's clients, and returns its job."""
    shutil.copy(next(TESTS.rglob(source)), STAGE)
    manager.cli("yarn-conf", STAGE / "conf")
    java = f"java -XX:TieredStopAtLevel=1 -cp {STAGE}/conf:{STAGE}/jars/* {STAGE}/{source}"
    again = "case $CONTAINER_ID in *_02_*) echo again; exit;; esac; " if first_attempt_only else ""
    run(*java.split(), again + java)
    return str(manager.json("jobs", "--all")[-1]["id"])


def leave_work_unfinished(manager: Daemon, node: Daemon, flags: str = "") -> None:
    """Stops `node`, with one outcome that the store lacks, a task that runs and one that waits."""
    go = STAGE / f"{node.folder.name}.go"
    script = f"echo early; until [ -e {go} ]; do sleep 0.1; done; echo late; exit 5"
    ended = manager.submit("ended-unseen", script, flags)
    manager.await_output(ended, "early")
    script = "echo attempt $HEDDLE_ATTEMPT; [ $HEDDLE_ATTEMPT = 2 ] || exec sleep 1000"
    manager.await_output(manager.submit("running", script, f"{flags} --fence"), "attempt")
    manager.submit("waiting", "echo $GREETING", f"{flags} --memory 16GiB --env GREETING=hello")
    node.stop(signal.SIGUSR2)
    go.touch()
    wait_until(lambda: '"outcome"' in (node.folder / f"agent/{ended}.1").read_text())


def empty_tables(store: Path) -> list[str]:
    with closing(sqlite3.connect(store)) as database:
        tables = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return [t for (t,) in tables if not database.execute(f"SELECT * FROM {t}").fetchall()]


def stop_while_a_job_expires(manager: Daemon) -> None:
    """The table `expired` has a row only in the 10 ms between two steps of an expiry."""
    finished = sum(job["ended_at"] is not None for job in manager.json("jobs", "--all"))
    manager.stop()
    store = manager.folder / "state.db"
    before = store.read_bytes()
    manager.config.write_text(f"{cluster_config()}max_jobs = {finished - 1}\nmin_keep = '1s'\n")
    for _ in range(100):
        manager.start()
        manager.stop()
        if not (empty := empty_tables(store)):
            manager.config.write_text(cluster_config())
            return
        store.write_bytes(before)
    raise RuntimeError(f"these tables have no row: {empty}")


def steady(answer: Any) -> Any:
    if isinstance(answer, list):
        return [steady(item) for item in answer]
    if not isinstance(answer, dict):
        return answer
    is_running = answer.get("finishedTime") == 0
    dropped = UNSTEADY | UNSTEADY_WHILE_RUNNING if is_running else UNSTEADY
    return {key: steady(value) for key, value in answer.items() if key not in dropped}


def ask(daemon: Daemon, paths: list[str]) -> dict[str, Any]:
    return {path: steady(daemon.http(path)) for path in paths}


def job_paths(jobs: list[Any], *ends: str) -> list[str]:
    return [f"/api/v1/jobs/{job['id']}{end}" for job in jobs for end in ends]


def ask_about_finished_jobs(daemon: Daemon, *ends: str) -> dict[str, Any]:
    jobs = [job for job in daemon.json("jobs", "--all") if job["ended_at"]]
    return ask(daemon, job_paths(jobs, *ends))


def ask_for_logs(daemon: Daemon) -> dict[str, Any]:
    pages = ask_about_finished_jobs(daemon, "/logs")
    return {path: {"chunks": page["chunks"]} for path, page in pages.items() if page["chunks"]}


def ask_about_cluster(manager: Daemon) -> dict[str, Any]:
    """What a manager says after a start, before any node has joined."""
    routes = ["jobs/brief?all=true", "nodes", "tokens", "authority", "budget", "audit?limit=1000"]
    routes += [f"budget/ledger?queue={queue}" for queue in ("default", "prod", "live")]
    routes += [f"usage?by=day,user,queue&queue={queue}" for queue in ("default", "prod")]
    paths = [f"/api/v1/{route}" for route in routes] + ["/ws/v1/cluster/apps"]
    answers = ask(manager, paths + job_paths(manager.json("jobs", "--all"), "", "/tasks"))
    stored = ("path", "preemptions", "lost_work_core_seconds")
    queues = [{key: queue[key] for key in stored} for queue in manager.json("queues")]
    return answers | {"/api/v1/queues": {"queues": queues}}


def save_json(file: Path, members: dict[str, Any]) -> None:
    lines = [f"{json.dumps(k)}: {json.dumps(v, separators=(',', ':'))}" for k, v in members.items()]
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def save_folder(daemon: Daemon, target: Path) -> None:
    passing = shutil.ignore_patterns("*.sock", "*.lock", "*.port", "*-shm", "containers")
    shutil.copytree(daemon.folder, target / "state", ignore=passing)
    shutil.copy(daemon.config, target / "config.toml")


def pin_up(target: Path) -> None:
    daemon = Daemon("up", "up", f"{NODE}\n[cluster]\nmax_priority = 10\n\n{HISTORY}")
    try:
        finish_plain_jobs(daemon)
        answers = ask_about_finished_jobs(daemon, "", "/tasks") | ask_for_logs(daemon)
        leave_work_unfinished(daemon, daemon)
        save_folder(daemon, target / "up")
        save_json(target / "up/answers.json", answers)
    finally:
        daemon.remove_tasks_and_cgroups()


def pin_etcd(manager: Daemon, target: Path, in_sqlite: dict[str, Any]) -> None:
    """The move writes every row. What follows it in the log adds, changes and removes some."""
    start_etcd()
    manager.config.write_text(f"{cluster_config()}\n[etcd]\nendpoints = ['{ETCD}']\n")
    manager.cli("store", "move", "--config", manager.config)
    manager.start()
    manager.cli("cancel", manager.submit("after-the-move", "true"))
    sign_in(manager)
    answers = ask_about_cluster(manager)
    manager.stop()
    manager.config.write_text(cluster_config())
    save_folder(manager, target)
    save_json(target / "keys.json", dump_etcd())
    changed = {path: answer for path, answer in answers.items() if answer != in_sqlite.get(path)}
    save_json(target / "answers.json", changed)


def pin_cluster(target: Path) -> None:
    manager = Daemon("manager", "manager", cluster_config("100ms", allowance_every="500ms"))
    open_market(manager)
    secrets = make_secrets(manager)
    run(HEDDLE, "login", "127.0.0.1:8090", "--token", secrets["user"])
    node = join_nodes(manager, secrets["join"])
    try:
        manager.await_end(manager.submit("expired", "true"))
        finish_plain_jobs(manager)
        preempt(manager)
        manager.reload(cluster_config())
        manager.await_end(submit_application(manager, "Keeper.java"))
        logs = ask_for_logs(manager)

        application = submit_application(manager, "Master.java", first_attempt_only=True)
        manager.cli("set", application, "--queue", "live")
        wait_until(lambda: manager.cli("logs", application).count("granted") == 4)
        leave_work_unfinished(manager, node, "--queue live")
        save_folder(node, target / "agent")
        save_json(target / "agent/answers.json", logs)

        stop_while_a_job_expires(manager)
        save_folder(manager, target / "sqlite")
        manager.start()
        answers = ask_about_cluster(manager)
        manager.stop()
        save_json(target / "sqlite/answers.json", answers)

        shutil.copy(target / "sqlite/state/state.db", manager.folder)
        pin_etcd(manager, target / "etcd", answers)
        shutil.copy(target / "sqlite/state/state.db", manager.folder)
    finally:
        if manager.process.poll() is not None:
            manager.start()
        node.remove_tasks_and_cgroups()
        manager.stop()
    save_json(target / "secrets.json", secrets)
    shutil.copy(STAGE / ".config/heddle/login.json", target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the release's heddle")
    parser.add_argument("jars", type=Path, help="a folder with Hadoop's clients, such as pyspark's")
    parser.add_argument("target", type=Path, help="a new folder: tests/fixtures/COMMIT")
    options = parser.parse_args()
    if options.target.exists():
        parser.error(f"{options.target} exists: remove it, or name another")

    enter_stage(options.program)
    (STAGE / "jars").mkdir()
    for pattern in ("hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*"):
        for jar in options.jars.glob(pattern):
            shutil.copy(jar, STAGE / "jars")
    pin_up(STAGE / "fixtures")
    pin_cluster(STAGE / "fixtures")
    shutil.copytree(STAGE / "fixtures", options.target)


if __name__ == "__main__":
    main()
