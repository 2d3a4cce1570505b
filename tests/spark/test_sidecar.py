"""The sidecar and the local dirs. Shell scripts stand in for tasks, and the tests for reducers."""

import base64
import contextlib
import getpass
import hmac
import http.client
import json
import os
import shutil
import signal
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest
import rest_client
from cluster import eventually
from hadoop import HADOOP_HOME, readable_folder
from sidecar import sidecar_of
from staging import StagingCluster, fields_of, message, resource
from test_log_aggregation import Site
from test_logs import CONFIG, until_file

SECRET = b"the job's secret"
JOB_TOKEN = b"\x03job" + bytes([len(SECRET)]) + SECRET + b"\x00\x00"
SERVICES = "[yarn.services.mapreduce_shuffle]\nport = 0\n"
TASK = """env >"$1/draft" && mv "$1/draft" "$1/env"
until [ -e "$1/end" ]; do sleep 0.1; done
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="this needs a second user")


def node_of(cluster):
    return cluster.json("nodes")[0]


def submit(cluster, command, *context, user=None):
    """Returns the application's id as MapReduce would write it."""
    user = user or getpass.getuser()
    application = cluster.call(user, "getNewApplication")[1]
    master, size = message(*context, (5, command)), message((1, 512), (2, 1))
    submission = message((1, application), (5, master), (8, 1), (9, size))
    cluster.call(user, "submitApplication", message((1, submission)))
    return f"job_{fields_of(application)[2]}_{fields_of(application)[1]:04}"


class Task:
    """A running container that was started with a job token."""

    def __init__(self, cluster, user=None, resources=None):
        self.talk = Path(tempfile.mkdtemp(dir=cluster.folder))
        self.talk.chmod(0o777)
        (self.talk / "task").write_text(TASK)
        links = [(1, message((1, name), (2, each))) for name, each in (resources or {}).items()]
        service = (3, message((1, "mapreduce_shuffle"), (2, JOB_TOKEN)))
        self.job = submit(cluster, f"sh {self.talk}/task {self.talk}", *links, service, user=user)
        job = str(max(int(each["id"]) for each in cluster.json("jobs", "--all")))

        def has_started():
            assert cluster.json("show", job)["state"] != "failed", cluster.stderr_of("logs", job)
            return (self.talk / "env").exists()

        eventually(has_started)
        lines = (self.talk / "env").read_text().splitlines()
        self.env = dict(line.split("=", 1) for line in lines if "=" in line)
        self.local_dirs = [Path(each) for each in self.env["LOCAL_DIRS"].split(",")]
        (self.port,) = struct.unpack(
            ">i", base64.b64decode(self.env["NM_AUX_SERVICE_mapreduce_shuffle"])
        )

    def write_output(self, name, data, disk=0):
        folder = self.local_dirs[disk] / "output" / name
        folder.mkdir(parents=True)
        for made in (folder, folder.parent):
            shutil.chown(made, self.local_dirs[disk].owner())
        (folder / "file.out").write_bytes(data)
        index = struct.pack(">3q", 0, len(data), len(data))
        (folder / "file.out.index").write_bytes(index + struct.pack(">q", zlib.crc32(index)))
        return folder / "file.out"

    def fetch(self, name, secret=SECRET):
        """The status and the body."""
        path = f"/mapOutput?job={self.job}&reduce=0&map={name}"
        digest = base64.b64encode(hmac.digest(secret, f"{self.port}{path}".encode(), "sha1"))
        headers = {"UrlHash": digest, "name": "mapreduce", "version": "1.0.0"}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path, headers=headers)
            answer = connection.getresponse()
            return answer.status, answer.read()

    def serves(self, name, data):
        status, body = self.fetch(name)
        return status == 200 and body.endswith(data)

    def end(self):
        (self.talk / "end").touch()
        eventually(lambda: not any(each.exists() for each in self.local_dirs))


@pytest.fixture(scope="module")
def site():
    with readable_folder() as folder:
        settings = f"local_dirs = ['{folder}/disk1', '{folder}/disk2']\n{SERVICES}"
        cluster = StagingCluster(folder, settings, {"HADOOP_HOME": str(HADOOP_HOME)})
        with contextlib.closing(cluster):
            eventually(lambda: "starting" not in (node_of(cluster)["trouble"] or ""))
            assert node_of(cluster)["state"] == "ready", node_of(cluster)["trouble"]
            yield cluster
        assert sidecar_of(cluster.state) is None


def test_output_on_each_disk_is_served_to_its_job_alone_until_that_ends(site):
    assert node_of(site)["services"] == ["mapreduce_shuffle"]
    assert "mapreduce_shuffle" in site.heddle("nodes")
    task = Task(site)
    assert len(task.local_dirs) == 2
    for disk in (0, 1):
        task.write_output(f"m{disk}", b"warp", disk)
        eventually(lambda: task.serves(f"m{disk}", b"warp"))  # noqa: B023
    assert task.fetch("m0", secret=b"a guess")[0] == 401
    task.end()
    eventually(lambda: task.fetch("m0")[0] == 401)


def test_containers_take_turns_at_the_disks_and_cannot_change_the_cache(site):
    source = site.folder / "tool"
    source.write_text("as it was")
    tool = resource("file://", str(source), modified_ms=source.stat().st_mtime_ns // 10**6)
    tasks = [Task(site, resources={"tool": tool}) for _ in range(2)]
    works = [Path(task.env["PWD"]) for task in tasks]
    assert {work.relative_to(site.folder).parts[0] for work in works} == {"disk1", "disk2"}
    (cached,) = {(work / "tool").resolve() for work in works}
    assert cached.is_relative_to(site.folder / "disk1")
    assert cached.stat().st_mode & 0o777 == 0o500
    assert tasks[0].env["MALLOC_ARENA_MAX"] == os.environ.get("MALLOC_ARENA_MAX", "4")
    for task in tasks:
        task.end()


@needs_root
def test_no_path_leads_to_another_users_file(site):
    owner, other = Task(site), Task(site, "nobody")
    private = owner.write_output("private", b"private")
    other.write_output("own", b"own")
    eventually(lambda: owner.serves("private", b"private") and other.serves("own", b"own"))

    linked = other.write_output("link", b"1234567")
    linked.unlink()
    linked.symlink_to(private)
    (linked.parents[1] / "folder").symlink_to(private.parent)
    climb = os.path.relpath(private.parent, linked.parents[1])
    for name in ("link", "folder", climb):
        status, body = other.fetch(name)
        assert status == 500 and not body.endswith(b"private"), name

    # Spark's executors name folders of their own choice, so it must see none that users can write.
    root = Path(f"/proc/{sidecar_of(site.state)}/root")
    inside = root / site.folder.relative_to("/")
    assert sorted(os.listdir(inside)) == ["disk1", "disk2", "state"]
    assert os.listdir(inside / "state") == ["sidecar"]
    # And its service deletes whatever path a client names.
    for file in (private, *(site.state / "sidecar/work/applications").iterdir()):
        with pytest.raises(OSError, match="Read-only"):
            (root / file.relative_to("/")).unlink()
    assert "CapEff:\t0000000000000002" in (root.parent / "status").read_text()
    owner.end()
    other.end()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGUSR2])
def test_it_serves_on_while_the_daemon_restarts(site, how):
    task = Task(site)
    task.write_output(how.name, b"weft")
    eventually(lambda: task.serves(how.name, b"weft"))
    before = sidecar_of(site.state)
    site.daemon.send_signal(how)
    site.daemon.wait()
    assert task.serves(how.name, b"weft")
    site.start()
    assert (node_of(site)["state"], sidecar_of(site.state)) == ("ready", before)
    task.end()


def test_a_dead_one_makes_the_node_unhealthy_and_returns_with_its_applications(site):
    task = Task(site)
    task.write_output("kept", b"weft")
    # For as long as it cannot say that it is ready, it does not come back.
    obstacle = site.state / "sidecar/work/ready.new"
    obstacle.mkdir()
    os.kill(sidecar_of(site.state), signal.SIGKILL)
    eventually(lambda: "ready.new" in (node_of(site)["trouble"] or ""))
    assert node_of(site)["state"] == "unhealthy"
    obstacle.rmdir()
    eventually(lambda: node_of(site)["state"] == "ready")
    assert task.serves("kept", b"weft")
    task.end()


def test_a_node_does_without_one_local_dir_but_not_without_all(folder):
    settings = f"local_dirs = ['{folder}/disk1', '{folder}/disk2']"
    with contextlib.closing(StagingCluster(folder, settings)) as cluster:
        shutil.rmtree(folder / "disk1")
        cluster.heddle("reload")  # It looks at the disks again.
        submit(cluster, f"echo $LOCAL_DIRS >{folder}/seen")
        eventually(lambda: cluster.job()["state"] == "failed")  # It was no real master.
        (only,) = (folder / "seen").read_text().split(",")
        assert only.startswith(f"{folder}/disk2/")
        (folder / "disk2").rename(folder / "gone")
        cluster.heddle("reload")
        eventually(lambda: "no local dir is fit" in (node_of(cluster)["trouble"] or ""))


def test_a_drain_waits_for_the_applications_whose_output_the_node_serves(folder):
    config = f"{CONFIG}[yarn.sidecar]\nclasspath = ['{HADOOP_HOME}/lib/*']\n{SERVICES}"
    with contextlib.closing(Site(folder, config)) as site:
        heddle = site.manager.heddle

        def node():
            return json.loads(heddle("nodes", "--json"))[0]

        script = f"{until_file(folder / 'go')}; exit 1"
        rest_client.submit(site.manager.client(), script, **{"max-app-attempts": 2})
        eventually(lambda: node()["used"]["tasks"] == 1)
        heddle("node", "drain", "n1")
        (folder / "go").touch()
        eventually(lambda: node()["used"]["tasks"] == 0)
        assert node()["state"] == "draining"
        heddle("cancel", "1")
        eventually(lambda: node()["state"] == "drained")


def test_a_classpath_without_hadoop_is_the_nodes_trouble(folder):
    settings = f"{SERVICES}[yarn.sidecar]\nclasspath = ['/nowhere/*']"
    with contextlib.closing(StagingCluster(folder, settings)) as cluster:
        eventually(lambda: "ClassNotFoundException" in (node_of(cluster)["trouble"] or ""))


@needs_root
def test_scratch_files_do_not_fill_the_disk_of_the_store(folder, monkeypatch):
    # The state folder is a small disk, in a mount namespace that all of heddle's commands enter.
    (folder / "state").mkdir()
    mount = f"mount -t tmpfs -o size=256m,mode=755 small {folder}/state && echo && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", mount], **pipes) as holder:
        assert holder.stdout.readline()
        inside = folder / "heddle"
        inside.write_text(
            f'#!/bin/sh\nexec nsenter -t {holder.pid} -m {os.environ["HEDDLE"]} "$@"\n'
        )
        inside.chmod(0o755)
        monkeypatch.setenv("HEDDLE", str(inside))
        with contextlib.closing(StagingCluster(folder)) as cluster:
            submit(cluster, "touch $LOCAL_DIRS/little; sleep 1000")
            source = folder / "tool"
            source.write_text("cached")
            tool = resource("file://", str(source), modified_ms=source.stat().st_mtime_ns // 10**6)
            submit(cluster, "true", (1, message((1, "tool"), (2, tool))))
            eventually(lambda: cluster.json("show", "2")["state"] in ("succeeded", "failed"))
            local_dir = Path(f"/proc/{holder.pid}/root{cluster.state}/containers")
            assert list(local_dir.glob("*/cache/**/tool"))

            submit(cluster, "head -c 1G /dev/zero >$LOCAL_DIRS/much; sleep 1000")
            eventually(lambda: cluster.json("show", "3")["state"] == "failed")
            assert "of scratch files on the disk of the node's state" in cluster.heddle("show", "3")
            eventually(lambda: not list(local_dir.glob("*/cache/**/tool")))
            cluster.heddle("run", "--", "true")
            assert cluster.job()["state"] == "running"
