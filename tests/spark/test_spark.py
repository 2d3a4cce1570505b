"""Unmodified Spark on heddle. Each test checks the job's computed result."""

import contextlib
import http.client
import json
import os
import signal
import subprocess
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

import requests
from cluster import SUMS, eventually
from test_refusals import NOBODY

CLUSTER_MODE = ("--deploy-mode", "cluster")


def kill_container(container):
    """Kills its JVM, as a crash would."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_java = (process / "comm").read_text() == "java\n"
            if (
                is_java
                and f"CONTAINER_ID={container}\0".encode() in (process / "environ").read_bytes()
            ):
                os.kill(int(process.name), signal.SIGKILL)
                return
        except OSError:
            continue
    raise AssertionError(f"{container} has no JVM")


def check_isolation(tracking_url):
    """The pages run freely at localhost alone, and never at the dashboard's origin."""
    page = tracking_url + "jobs/"
    own_origin = page.replace("127.0.0.1", "localhost")
    client = requests.Session()
    client.trust_env = False

    def fetch(url, site=None, purpose=None):
        headers = {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": purpose}
        return client.get(url, headers=headers, allow_redirects=False)

    assert fetch(page).headers["Content-Security-Policy"] == "sandbox allow-scripts"
    assert (
        fetch(page + "?a=1", "same-origin", "document").headers["Location"] == own_origin + "?a=1"
    )
    opened = fetch(own_origin, "cross-site", "document")
    assert opened.status_code == 200
    assert "Content-Security-Policy" not in opened.headers
    assert fetch(own_origin + "?a=1", "same-origin", "empty").status_code == 200
    assert fetch(page, "cross-site", "script").status_code == 200
    assert fetch(page, "same-origin", "script").status_code == 403
    assert fetch(own_origin, "same-origin", "serviceworker").status_code == 403
    assert fetch(own_origin + "job/kill/?id=0", "cross-site", "image").status_code == 403

    # Another port of this machine is the same site, and still a stranger.
    for site in ("cross-site", "same-site"):
        for link in ("job/kill/?id=0", "job/%6bill", "0/yarn-cancel"):
            asked = fetch(own_origin + link, site, "document")
            assert asked.status_code == 403 and "Follow this link?" in asked.text
        assert fetch(own_origin, site, "iframe").status_code == 403
    # No browser sends a fragment, but Jetty would cut it off.
    parts = urllib.parse.urlsplit(own_origin)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", parts.port)) as raw:
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        raw.request("GET", parts.path + "job/kill#x", headers=headers | {"Host": parts.netloc})
        assert "Follow this link?" in raw.getresponse().read().decode()
    assert fetch(own_origin + "job/kill/?id=99", "same-origin", "document").status_code == 302


def status_for(user, url, *flags):
    """The status that curl gets, when it runs as that user."""
    command = ["curl", "-q", "--noproxy", "*", "-s", "-o", "/dev/null", "-w", "%{http_code}"]
    return int(subprocess.run([*command, *flags, url], capture_output=True, **user).stdout)


def test_client_mode_is_an_ordinary_job_with_a_ui(cluster):
    cluster.submit(
        "held",
        conf={
            "spark.yarn.tags": "heddle.cpu_shares=9",
            "spark.ui.enabled": "true",
            "spark.ui.port": 0,
            "spark.executor.instances": 3,
        },
    )
    cluster.heard("held")
    assert cluster.log().index("Add WebUI Filter") < cluster.log().index("(state: RUNNING)")
    job = cluster.job()
    assert (job["name"], job["cpu"], job["cpu_shares"]) == ("held", "shared", 9)
    assert len(cluster.workers("running")) == 2
    assert "its workers name 2 of the 2 cores" in cluster.heddle("why", "1")
    assert "ApplicationMaster" in cluster.stderr_of("logs", "1", "--task", "master")

    proxy = f"{cluster.json('status')['endpoints']['http']}/proxy/{job['application_id']}"
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with browser.open(proxy) as page:
        assert page.url == f"{proxy}/jobs/"
        assert f"/proxy/{job['application_id']}/static/" in page.read().decode()
    with browser.open(f"{proxy}/api/v1/applications") as page:
        assert json.load(page)[0]["id"] == job["application_id"]
    assert cluster.json("show", "1")["tracking_url"] == proxy + "/"
    check_isolation(proxy + "/")
    if os.geteuid() == 0:
        for page in ("/jobs/", "/jobs/job/kill/?id=0"):
            assert status_for(NOBODY, proxy + page) == 403

    cluster.tell("go")
    assert cluster.result() == SUMS
    eventually(lambda: not list(cluster.state.glob("containers/*/*/*")))


def test_cluster_mode_ships_spark_and_an_archive(cluster):
    with zipfile.ZipFile(cluster.folder / "data.zip", "w") as archive:
        archive.writestr("a/é.txt", "unpacked")
    cluster.submit(
        "reads_archive",
        *CLUSTER_MODE,
        "--archives",
        f"{cluster.folder}/data.zip#data",
        conf={"spark.yarn.jars": None},
    )
    assert cluster.result() == ["unpacked"]


def test_dynamic_allocation_grows_shrinks_and_takes_a_second_profile(cluster):
    settings = {
        "enabled": "true",
        "shuffleTracking.enabled": "true",
        "shuffleTracking.timeout": "1s",
        "executorIdleTimeout": "1s",
    }
    conf = {f"spark.dynamicAllocation.{key}": value for key, value in settings.items()}
    cluster.submit("elastic", conf=conf | {"spark.executor.instances": None})
    eventually(lambda: cluster.json("jobs") and len(cluster.workers("running")) == 2)
    cluster.tell("grown")
    eventually(lambda: not cluster.workers("running"))
    cluster.tell("shrunk")
    assert cluster.result() == [SUMS, 45]
    assert [group["memory_mib"] for group in cluster.job()["groups"][1:]] == [896, 1408]


def test_killed_executor_is_replaced(cluster):
    cluster.submit("held")
    kill_container(cluster.heard("held")["container"])
    cluster.tell("go")
    assert cluster.result() == SUMS
    assert len(cluster.workers("failed")) == 1


def test_killed_master_gets_a_second_attempt(cluster):
    cluster.submit("held", *CLUSTER_MODE)
    kill_container(cluster.heard("held")["container"].rsplit("_", 1)[0] + "_000001")
    cluster.tell("go")
    assert cluster.result() == SUMS
    assert cluster.job()["tasks"][0]["attempt"] == 2


def test_application_survives_kill_9_of_the_daemon(cluster):
    cluster.submit("held", *CLUSTER_MODE)
    container = cluster.heard("held")["container"]
    cluster.daemon.kill()
    cluster.daemon.wait()
    cluster.start()
    assert len(cluster.workers("running")) == 1

    kill_container(container)  # The master must hear of this, and get another, from the new daemon.
    cluster.tell("go")
    assert cluster.result() == SUMS
    assert cluster.job()["tasks"][0]["attempt"] == 1


def test_yarn_commands_report_change_and_kill(cluster):
    submitter = cluster.submit("held", *CLUSTER_MODE)
    container = cluster.heard("held")["container"]
    application = cluster.job()["application_id"]
    attempt = application.replace("application", "appattempt") + "_000001"
    node = "localhost:" + cluster.json("status")["endpoints"]["yarn"].split(":")[1]
    for command, expected in [
        (("application", "-list", "-appTypes", "spark"), application),
        (("application", "-status", application), "State : RUNNING"),
        (("application", "-appId", application, "-updatePriority", "4"), "Successfully updated"),
        (("application", "-appId", application, "-changeQueue", "default"), "Successfully"),
        (("applicationattempt", "-list", application), attempt),
        (("applicationattempt", "-status", attempt), "State : RUNNING"),
        (("container", "-list", attempt), container),
        (("container", "-status", container), "State : RUNNING"),
        (("container", "-signal", container, "OUTPUT_THREAD_DUMP"), "Signalling container"),
        (("application", "-appId", application, "-updateLifetime", "3600"), "Successfully"),
        (("node", "-list"), node),
        (("node", "-status", node), "Memory-Capacity : 16384MB"),
        (("queue", "-status", "default"), "State : RUNNING"),
        (("application", "-kill", application), "Killing application"),
        (("application", "-status", application), "Final-State : KILLED"),
    ]:
        status, output = cluster.yarn(*command)
        assert status == 0 and expected in output, output
    assert submitter.wait(timeout=300) != 0
    assert (cluster.job()["state"], cluster.job()["priority"]) == ("cancelled", 4)
    assert cluster.json("nodes")[0]["used"]["tasks"] == 0
    assert "Full thread dump" in cluster.heddle("logs", "1", "--task", "worker.0")
