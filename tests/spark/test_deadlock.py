"""Masters that leave no room for each other's executors."""

from cluster import SUMS, eventually

# Each node has room for one JVM, so two masters are more than the default share of half.
CONFIG = """
cluster = { max_master_share = 1 }
queue = [{ path = "older" }, { path = "younger" }]
"""
SETTINGS = {"spark.yarn.maxAppAttempts": 1, "spark.yarn.am.waitTime": "10m"}


def master_of(cluster, job):
    return cluster.json("show", job)["tasks"][0]


def start_master(cluster, queue):
    """Returns once the application's master has a node. It asks for no executor yet."""
    flags = ("--deploy-mode", "cluster", "--driver-memory", "512m", "--queue", queue)
    submitter = cluster.submit("late", *flags, conf=SETTINGS, log=f"{queue}.log")

    def runs():
        assert submitter.poll() is None, cluster.log(f"{queue}.log")[-6000:]
        return (queue, "running") in [(job["queue"], job["state"]) for job in cluster.json("jobs")]

    eventually(runs)
    return submitter


def test_younger_master_gives_way_and_both_applications_end(split_cluster):
    cluster = split_cluster
    (cluster.folder / "manager.toml").write_text(CONFIG)
    cluster.heddle("reload")
    submitters = {queue: start_master(cluster, queue) for queue in ("older", "younger")}
    assert {master_of(cluster, job)["node"] for job in ("1", "2")} == {"a", "b"}

    cluster.tell("start")
    eventually(lambda: cluster.json("show", "2")["preemptions"])
    for queue, submitter in submitters.items():
        assert submitter.wait(timeout=300) == 0, cluster.log(f"{queue}.log")[-6000:]
    assert cluster.heard("result") == SUMS
    cluster.heddle("wait", "1")
    cluster.heddle("wait", "2")

    # Each application had a single attempt to use, and the preemption did not use it.
    assert master_of(cluster, "1")["attempt"] == 1
    (preempted,) = master_of(cluster, "2")["earlier_attempts"]
    assert preempted["reason"] == "preempted"
    assert (preempted["notice"]["ground"], preempted["notice"]["taker"]) == ("deadlock", "1")
