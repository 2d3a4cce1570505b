"""Terasort and a Hive query on one node, under heddle and under YARN.

`make bench-hadoop` runs it, with the tests' modules in PYTHONPATH and the program in HEDDLE.
"""

import argparse
import collections
import contextlib
import json
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

import stock_yarn
from cluster import eventually
from daemons import Setup
from figures import report
from hadoop import Hdfs
from hadoop_site import HadoopSite, add_client_settings, run_mapreduce_example
from hive import HiveServer
from processes import CORES, NodeSample, leave_the_network, scratch, seconds_of
from tez import upload_tez

# Hadoop's scripts give its daemons no options for memory. The other side has those that save most.
PEER_JVMS = {"YARN": [], "YARN in small JVMs": stock_yarn.SMALL_JVM}
SIDES = ("heddle", *PEER_JVMS)
CONTAINERS = 1 + CORES  # A master, and a task for each core.
MAPS = 4 * CORES
ITEMS, KINDS = 1000, 7
TABLES = {"sales": "item int, amount int", "items": "id int, kind int"}
QUERY = "select kind, sum(amount) from sales join items on item = id group by kind order by kind"
# A join in the maps would need no shuffle.
HIVE_SETTINGS = {"hive.auto.convert.join": "false"}
# Early reducers would take the room of the maps that they wait for.
SORT_SETTINGS = [
    f"-Dmapreduce.job.reduces={CORES}",
    "-Dmapreduce.job.reduce.slowstart.completedmaps=1",
]
# The default of a second leaves room idle between tasks, and 10 ms takes CPU from the jobs.
HEARTBEAT_MS = 100
SETTLE_S = 3

TITLES = {
    "sort": ("Terasort, end to end, in seconds", 1),
    "query": ("A Hive query in a session that is warm, in seconds", 1),
    "first": ("The first query of a session, which starts its master, in seconds", 1),
    "busy": ("The most memory of the node's daemons during terasort, in MB", 2),
    "idle": ("Their memory after all jobs, in MB", 2),
    "own": ("The part of it that is not mapped files", None),
}


@contextlib.contextmanager
def one_node(setup: Setup, side: str, hdfs: Any) -> Iterator[tuple[Path, int]]:
    """Gives the folder of the clients' settings, and the process id of the node's daemon."""
    with scratch() as folder:
        if side == "heddle":
            with closing(HadoopSite(folder, hdfs, containers=CONTAINERS)) as site:
                yield site.conf, site.agents[0].pid
            return
        conf = folder / "conf"
        conf.mkdir()
        settings = {
            **stock_yarn.node_settings(folder, HEARTBEAT_MS),
            "yarn.nodemanager.resource.memory-mb": 1024 * CONTAINERS,
            "yarn.nodemanager.resource.cpu-vcores": CONTAINERS,
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
        }
        jvm = PEER_JVMS[side]
        with (
            closing(stock_yarn.ResourceManager(setup, conf, "Capacity", jvm, settings)),
            closing(stock_yarn.start_node_manager(setup, conf, jvm)) as node,
        ):
            add_client_settings(conf, hdfs)
            yield conf, node.process.pid


def write_tables(hdfs: Any, rows: int) -> list[list[str]]:
    """Returns the right answer to the query."""
    sums: collections.Counter[int] = collections.Counter()
    for part in range(MAPS):
        sales = [(row % ITEMS, row % 97) for row in range(part, rows, MAPS)]
        hdfs.write(f"/tmp/sales/{part}", "".join(f"{i},{a}\n" for i, a in sales).encode())
        for item, amount in sales:
            sums[item % KINDS] += amount
    hdfs.write("/tmp/items/0", "".join(f"{i},{i % KINDS}\n" for i in range(ITEMS)).encode())
    return [[str(kind), str(total)] for kind, total in sorted(sums.items())]


def terasort(conf: Path, daemon: int, hdfs: Any, rows: int) -> dict[str, float]:
    hdfs.call("DELETE", "/tmp/tera", "DELETE", "&recursive=true")
    # Making the rows warms the servers up.
    run_mapreduce_example(conf, "teragen", f"-Dmapreduce.job.maps={MAPS}", rows, "/tmp/tera/in")
    command = ["terasort", *SORT_SETTINGS, "/tmp/tera/in", "/tmp/tera/out"]
    with ThreadPoolExecutor() as pool:
        sort = pool.submit(seconds_of, lambda: run_mapreduce_example(conf, *command))
        memory = [NodeSample(daemon).resident_mb]
        while wait([sort], timeout=0.5).not_done:
            memory.append(NodeSample(daemon).resident_mb)
    figures = {"sort": sort.result(), "busy": max(memory)}
    written = json.loads(hdfs.call("GET", "/tmp/tera/out", "LISTSTATUS"))["FileStatuses"]
    parts = [file for file in written["FileStatus"] if file["pathSuffix"].startswith("part-")]
    if sum(file["length"] for file in parts) != 100 * rows:
        sys.exit("terasort lost rows")
    return figures


def hive_query(conf: Path, answer: list[list[str]]) -> dict[str, float]:
    with closing(HiveServer(conf)) as server, server.session(HIVE_SETTINGS) as session:
        for name, columns in TABLES.items():
            layout = f"row format delimited fields terminated by ',' location '/tmp/{name}'"
            session.run(f"create external table {name} ({columns}) {layout}")

        def query() -> None:
            if session.run(QUERY) != answer:
                sys.exit("Hive's answer is wrong")

        return {"first": seconds_of(query), "query": seconds_of(query)}


def memory_at_rest(daemon: int) -> dict[str, float]:
    eventually(lambda: NodeSample(daemon).containers == 0)
    time.sleep(SETTLE_S)
    sample = NodeSample(daemon)
    return {"idle": sample.resident_mb, "own": sample.own_mb}


def compare(setup: Setup, rows: int) -> None:
    """The sides take turns, since a machine's speed can drift by more than they differ."""
    samples: dict[str, dict[str, list[float]]] = {n: {side: [] for side in SIDES} for n in TITLES}
    with scratch() as folder, closing(Hdfs(folder / "hdfs")) as hdfs:
        hdfs.start()
        upload_tez(hdfs)
        answer = write_tables(hdfs, rows)
        for side in SIDES * setup.repeats:
            with one_node(setup, side, hdfs) as (conf, daemon):
                figures = terasort(conf, daemon, hdfs, rows) | hive_query(conf, answer)
                for name, figure in (figures | memory_at_rest(daemon)).items():
                    samples[name][side].append(figure)
    for name, (title, aim) in TITLES.items():
        for peer in PEER_JVMS:
            sides = {side: samples[name][side] for side in ("heddle", peer)}
            report(title, sides, more_is_better=False, aim=aim)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--rows", type=int, default=2_000_000, help="to sort, and to join")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    leave_the_network()
    print(f"{given.rows:,} rows, on {CORES} cores that clients and servers share", flush=True)
    compare(Setup(given.build.resolve(), given.repeats, soak_minutes=0), given.rows)


if __name__ == "__main__":
    main()
