"""Queues, priorities and GPUs, through the real clients."""

from pathlib import Path

from cluster import eventually

CONFIG = """
[local]
cores = 2
memory = "16GiB"
resources = { gpu = 2 }

[cluster]
max_priority = 10

[[queue]]
path = "lab.small"
max_running_jobs = 1
default_priority = 3

[[queue]]
path = "lab.large"
weight = 3
"""
DISCOVERY = Path(__file__).parents[2] / "examples/spark/gpus.sh"


def test_waiting_application_is_told_why_then_raised_moved_and_given_a_gpu(cluster):
    (cluster.folder / "config.toml").write_text(CONFIG)
    cluster.heddle("reload")
    cluster.heddle("yarn-conf", cluster.folder / "conf")
    cluster.heddle("submit", "--queue", "lab.small", "--resources", "gpu=1", "--", "sleep", "1000")
    submitter = cluster.submit(
        "sees_gpus",
        *("--deploy-mode", "cluster", "--queue", "root.lab.small"),
        conf={
            "spark.executor.resource.gpu.amount": 1,
            "spark.executor.resource.gpu.discoveryScript": DISCOVERY,
            "spark.task.resource.gpu.amount": 1,
        },
    )
    eventually(lambda: "diagnostics:" in cluster.log() or submitter.poll() is not None)
    assert submitter.poll() is None, cluster.log()[-6000:]
    job = cluster.json("show", "2")
    assert job["priority"] == 3
    assert "lab.small" in job["why"] and job["why"] in cluster.log()

    application = job["application_id"]
    output = cluster.yarn("application", "-appId", application, "-updatePriority", "99")[1]
    assert "to cluster max priority" in output, output
    cluster.daemon.kill()
    cluster.daemon.wait()
    cluster.start()
    assert "Application Priority : 10" in cluster.yarn("application", "-status", application)[1]

    status, output = cluster.yarn("application", "-appId", application, "-changeQueue", "lab")
    assert status != 0 and "lab.large" in output, output
    assert cluster.yarn("application", "-movetoqueue", application, "-queue", "lab.large")[0] == 0
    assert submitter.wait(timeout=300) == 0, cluster.log()[-6000:]
    assert cluster.heard("result") == ["GPU 1 at address 0"]

    cluster.heddle("wait", "2")
    assert cluster.yarn("application", "-appId", application, "-updatePriority", "1")[0] == 0
    job = cluster.json("show", "2")
    assert (job["queue"], job["priority"]) == ("lab.large", 10)
    assert "Capacity : 75.0" in cluster.yarn("queue", "-status", "lab.large")[1]
