"""MapReduce and Spark's external shuffle on two agents. The tests share them, and HDFS."""

import collections
import contextlib
import json
import os
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cluster import SPARK_HOME, SUMS, eventually
from hadoop import (
    HADOOP_HOME,
    Server,
    add_settings,
    free_ports,
    is_listening,
    readable_folder,
    run_hadoop,
)
from hadoop_site import HadoopSite, run_mapreduce_example
from sidecar import link_spark_service, sidecar_of

TEXT = "the warp and the weft\nthe heddle lifts the warp\n"
MANAGER = """
[[queue]]
path = "default"

[[queue]]
path = "prod"
min = { memory = "18GiB" }
preempt_after = "100ms"
"""
# Only a has Spark's service.
AGENT = """
[local]
cores = 2
memory = "{memory}GiB"
labels = ["{name}"]

[yarn]
local_dirs = ["{folder}/{name}1", "{folder}/{name}2"]

[yarn.services.mapreduce_shuffle]
port = 0
"""
SPARK_SERVICE = """
[yarn.services.spark_shuffle]
port = {port}
classpath = ["{jars}/*"]
"""
SPINNER = """
taskset -pc {core} $$ >&2
echo $$ >{pid_file}.new && mv {pid_file}.new {pid_file}
until [ -e {folder}/spin ]; do sleep 0.1; done
until [ -e {folder}/stop ]; do :; done
"""


class Site(HadoopSite):
    def __init__(self, folder, hdfs):
        aggregation = f"[log_aggregation]\nfolder = '{folder}/app-logs'\n"
        nodes = {
            name: AGENT.format(name=name, memory=memory, folder=folder) + aggregation
            for name, memory in (("a", 8), ("b", 10))
        }
        (self.spark_port,) = free_ports(1)
        jars = link_spark_service(folder / "spark-service", SPARK_HOME)
        nodes["a"] += SPARK_SERVICE.format(port=self.spark_port, jars=jars)
        super().__init__(folder, hdfs, MANAGER + aggregation, nodes=nodes)

    def start(self):
        self.env["HADOOP_HOME"] = str(HADOOP_HOME)
        super().start()

    def run(self, command, *arguments):
        done = run_hadoop(self.conf, command, *arguments)
        assert done.returncode == 0, done.stdout[-12000:]
        return done.stdout

    def example(self, *arguments):
        return run_mapreduce_example(self.conf, *arguments)

    def before_jvm(self, kind, name, script):
        """A container's command is shell text, so this runs in each task of that kind."""
        (self.folder / name).write_text(script)
        return f"-Dmapreduce.admin.{kind}.child.java.opts=$(sh {self.folder / name})"


@pytest.fixture(scope="module")
def site(hdfs):
    with readable_folder() as folder, contextlib.closing(Site(folder, hdfs)) as made:
        port, web_port = free_ports(2)
        made.history_logs = f"http://127.0.0.1:{web_port}/jobhistory/logs"
        history = {
            "mapreduce.jobhistory.address": f"127.0.0.1:{port}",
            "mapreduce.jobhistory.webapp.address": f"127.0.0.1:{web_port}",
            "mapreduce.jobhistory.admin.address": "127.0.0.1:0",
            "yarn.app.mapreduce.am.staging-dir": "/tmp/shuffle/staging",
        }
        add_settings(made.conf / "mapred-site.xml", history)
        hdfs.write("/tmp/shuffle/text", TEXT.encode())
        name = "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"
        with contextlib.closing(Server(made.conf, "mapred", name)) as server:
            server.until(lambda: is_listening(port))
            yield made


def test_word_count_outlives_the_agents_that_have_its_map_output(site, hdfs):
    held, go = site.folder / "reducers", site.folder / "reduce"
    hold = f"echo $CONTAINER_ID >>{held}\nuntil [ -e {go} ]; do sleep 0.1; done\n"
    command = ["wordcount", site.before_jvm("reduce", "hold", hold)]
    with ThreadPoolExecutor() as pool:
        client = pool.submit(site.example, *command, "/tmp/shuffle/text", "/tmp/shuffle/counts")
        try:
            eventually(lambda: held.exists() or (client.done() and client.result()))
            for agent in site.agents:
                agent.kill()
                agent.wait()
            site.agents = [site.run_agent(name) for name in "ab"]
        finally:
            go.touch()
    assert "Launched map tasks=1\n" in client.result(), "the map ran again"
    counts = sorted(collections.Counter(TEXT.split()).items())
    assert hdfs.read("/tmp/shuffle/counts/part-r-00000").decode() == "".join(
        f"{word}\t{count}\n" for word, count in counts
    )
    job = site.last_job()
    site.heddle("wait", str(job["id"]))
    eventually(lambda: not list(site.folder.glob("[ab][12]/heddle/*/applications/*")))

    # Now that its master is gone, only the history server knows the counters.
    name = job["application_id"].replace("application", "job")
    status = site.run("mapred", "job", "-status", name)
    assert "Job state: SUCCEEDED" in status and "Map input records=2" in status, status

    reducer = held.read_text().split()[0]
    eventually(lambda: not list(site.folder.glob("[ab]/logs/unsent/*")))
    (node,) = {each["node"] for each in site.json("logs", reducer, "--list")}
    port = (site.folder / node / "yarn.port").read_text().strip()
    (file,) = site.folder.glob(f"app-logs/*/*/*/{job['application_id']}/*_{port}")
    address = file.name.replace("_", ":")
    page = f"{site.history_logs}/{address}/{reducer}/{reducer}/{job['user']}/syslog?start=0"
    with urllib.request.urlopen(page) as answer:
        assert "org.apache.hadoop.mapred.YarnChild" in answer.read().decode()


def test_terasort_sorts_across_nodes_and_distcp_copies_the_result(site, hdfs):
    rows, raw, ordered, copy = 20_000, *(f"/tmp/shuffle/{name}" for name in ("raw", "sort", "copy"))
    site.example("teragen", "-Dmapreduce.job.maps=2", rows, raw)
    apart = [
        f"-Dmapreduce.{kind}.node-label-expression={n}"
        for kind, n in [("map", "a"), ("reduce", "b")]
    ]
    site.example("terasort", "-Dmapreduce.job.reduces=2", *apart, raw, ordered)
    assert {task["node"] for task in site.last_job()["tasks"]} == {"a", "b"}
    site.run("hadoop", "org.apache.hadoop.tools.DistCp", "-m", 1, ordered, copy)

    def records(folder, kind):
        data = b"".join(hdfs.read(f"{folder}/part-{kind}-0000{part}") for part in (0, 1))
        return [data[start : start + 100] for start in range(0, len(data), 100)]

    assert len(records(raw, "m")) == rows
    assert records(copy, "r") == sorted(records(raw, "m"))


def ticks_of(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def first_share_of_cpu(pids):
    """Over the next 300 ticks that the two get, however long that takes."""
    before = [ticks_of(pid) for pid in pids]

    def used():
        return [ticks_of(pid) - start for pid, start in zip(pids, before, strict=True)]

    eventually(lambda: sum(used()) >= 300)
    first, second = used()
    return first / (first + second)


def test_two_jobs_split_the_cpu_9_to_1(site):
    enforcement = json.loads(site.heddle("status", "--json", "--dir", site.folder / "a"))[
        "enforcement"
    ]
    if not any(
        one["name"].startswith("CPU weights") and one["enforced"]
        for one in enforcement["capabilities"]
    ):
        pytest.skip("CPU weights are not enforced here")
    # Both maps spin on one core, so that they compete whatever else the machine does.
    core = min(os.sched_getaffinity(0))
    spinners = {shares: site.folder / f"spinner{shares}" for shares in (9, 1)}
    with ThreadPoolExecutor() as pool:
        clients = []
        for shares, pid_file in spinners.items():
            spin = SPINNER.format(core=core, pid_file=pid_file, folder=site.folder)
            flags = [
                f"-Dmapreduce.job.tags=heddle.cpu_shares={shares}",
                "-Dmapreduce.job.node-label-expression=a",
                "-Dmapreduce.job.reduces=0",
                site.before_jvm("map", f"spin{shares}", spin),
            ]
            paths = ["/tmp/shuffle/text", f"/tmp/shuffle/split{shares}"]
            clients.append(pool.submit(site.example, "wordcount", *flags, *paths))
        try:
            eventually(
                lambda: all(map(Path.exists, spinners.values()))
                or any(c.done() and c.result() for c in clients)
            )
            site.tell("spin")
            weights = {}
            for job in site.json("jobs"):
                (weight,) = {
                    int(file.read_text())
                    for top in enforcement["cgroups"]
                    for task in Path(top).glob(f"**/task-{job['id']}[!0-9]*")
                    for file in task.parent.glob("cpu.*")
                    if file.name in ("cpu.shares", "cpu.weight")
                }
                weights[site.json("show", str(job["id"]))["cpu_shares"]] = weight
            assert weights[9] / weights[1] == pytest.approx(9, rel=0.01)
            # Other load can spoil a window, but cannot make wrong weights look right.
            pids = [int(file.read_text()) for file in spinners.values()]
            seen = []
            while not seen or abs(seen[-1] - 0.9) > 0.02:
                assert len(seen) < 15, seen
                seen.append(first_share_of_cpu(pids))
            print("the first job's share:", seen)
        finally:
            site.tell("spin")
            site.tell("stop")
    assert all("completed successfully" in client.result() for client in clients)


def external_shuffle(site, **more):
    return {
        "spark.shuffle.service.enabled": "true",
        "spark.shuffle.service.port": site.spark_port,
        "spark.shuffle.readHostLocalDisk": "false",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "false",
        "spark.dynamicAllocation.maxExecutors": 1,
        "spark.dynamicAllocation.executorIdleTimeout": "1s",
        "spark.executor.instances": None,
        "spark.yarn.am.nodeLabelExpression": "b",
        "spark.yarn.tags": "heddle.grace=1s",
    } | more


def test_sparks_shuffle_files_outlive_preempted_and_idle_executors_and_the_sidecar(site):
    def occupy(node, mib):
        flags = ["--queue", "prod", "--labels", node, "--memory", f"{mib}MiB"]
        return site.heddle("submit", *flags, "--", "sleep", "1000").strip()

    def workers():
        return [task for task in site.json("show", job)["tasks"] if task["group"] != "master"]

    # While a is full, the first executor can only go to b.
    first = occupy("a", 8192)
    job = str(int(first) + 1)
    submitter = site.submit("reshuffled", conf=external_shuffle(site))
    eventually(lambda: str(site.last_job()["id"]) == job or submitter.poll() is not None)
    eventually(lambda: "lacks the service 'spark_shuffle'" in (site.json("show", job)["why"] or ""))
    site.heddle("cancel", first)
    site.heard("reducing")

    takers = [occupy("b", 10240 - 896), occupy("a", 8192)]  # They leave room for the master alone.
    eventually(lambda: site.json("show", takers[1])["state"] == "running")
    for taker in takers:
        site.heddle("cancel", taker)
    assert [task["node"] for task in workers() if task["reason"] == "preempted"] == ["a"]
    site.tell("go")
    site.heard("reduced")
    eventually(lambda: all(task["state"] != "running" for task in workers()))

    dead = sidecar_of(site.folder / "a")
    os.kill(dead, signal.SIGKILL)
    eventually(lambda: sidecar_of(site.folder / "a") not in (None, dead))
    eventually(lambda: all(node["state"] == "ready" for node in site.json("nodes")))
    site.tell("again")
    assert submitter.wait(timeout=300) == 0, site.log()[-6000:]
    assert site.heard("result") == [SUMS, SUMS]
    assert (site.folder / "maps").read_text().count("\n") == 4, "a map ran again"
    # The first executor was turned away from b, and taught the scheduler where they belong.
    nodes = [task["node"] for task in workers()]
    assert nodes[0] == "b" and set(nodes[1:]) == {"a"}


def test_spark_is_told_when_no_node_has_its_service(site):
    conf = external_shuffle(site, **{"spark.shuffle.service.name": "spark_shuffle_2"})
    assert site.submit("plain", conf=conf).wait(timeout=300) != 0
    assert "needs the auxiliary service spark_shuffle_2, which no node offers" in site.log()
    eventually(lambda: site.last_job()["state"] == "failed")
    assert len(site.last_job()["tasks"]) == 2
    report = site.yarn("application", "-status", site.last_job()["application_id"])[1]
    assert "Final-State : FAILED" in report
