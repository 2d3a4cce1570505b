"""Spark, MapReduce and Livy on one secure site, whose manager insists on `privacy`."""

import contextlib
import socket
import struct
from pathlib import Path

import pytest
from cluster import SPARK_HOME, eventually
from hadoop import HADOOP_HOME, free_ports, readable_folder, run_hadoop
from hadoop_site import run_mapreduce_example
from kdc import ANN, BOB, PROXY, REALM
from livy import Livy
from machines import PYTHON
from secure_site import SecureSite
from sidecar import link_spark_service

TEXT = b"the warp and the weft\nthe heddle lifts the warp\n"
COUNTS = b"and\t1\nheddle\t1\nlifts\t1\nthe\t4\nwarp\t2\nweft\t1\n"
JOB = Path(__file__).with_name("count_words.py")
LOGS = "/tmp/secure/logs"
SPARK_SERVICE = "[yarn.services.spark_shuffle]\nport = {port}\nclasspath = ['{jars}/*']\n"


@pytest.fixture(scope="module")
def site(secure_hdfs):
    if not all(up.stat().st_mode & 0o001 for up in [*HADOOP_HOME.parents, *SPARK_HOME.parents]):
        pytest.skip("other users cannot reach the jars")
    for path in ("/tmp/secure", LOGS):
        secure_hdfs.call("PUT", path, "MKDIRS", "&permission=1777")
    secure_hdfs.write("/tmp/secure/text", TEXT)
    logs = f"[log_aggregation]\nfolder = '{secure_hdfs.url}{LOGS}'\n"
    (port,) = free_ports(1)
    with readable_folder() as folder:
        jars = link_spark_service(folder / "spark-service", SPARK_HOME)
        agent = logs + SPARK_SERVICE.format(port=port, jars=jars)
        made = SecureSite(folder, secure_hdfs, logs, agent, protection="privacy")
        with contextlib.closing(made):
            made.spark_port = port
            made.jobs = JOB
            made.env["PYSPARK_PYTHON"] = PYTHON
            yield made


def check_outcome(site, user, output):
    """Returns the application, once it has succeeded and HDFS has its logs."""
    job = site.await_last_job()
    assert job["user"] == site.hdfs.status(output)["owner"] == user
    assert site.hdfs.read(output) == COUNTS
    site.await_uploads()
    files = site.hdfs.listing(site.place_of(job["id"]).removeprefix(site.hdfs.url))
    assert {file["owner"] for file in files} == {user}
    return job["application_id"]


def await_a_renewal_period(hdfs):
    """It is over when a token that nobody renews has expired."""
    look = hdfs.address("/tmp", "GETFILESTATUS", f"&delegation={hdfs.token_of(BOB)}")
    assert "FileStatus" in hdfs.curl(look, hdfs.kdc.env)
    eventually(lambda: "expired" in hdfs.curl(look, hdfs.kdc.env))


def ask_for_a_block(port, application):
    """Sends Spark's OpenBlocks with no login, and returns the whole answer."""

    def text(value):
        return struct.pack(">i", len(value)) + value.encode()

    body = b"\0" + text(application) + text("1") + struct.pack(">i", 1) + text("shuffle_0_0_0")
    request = struct.pack(">Bqi", 3, 1, len(body)) + body
    with socket.create_connection(("127.0.0.1", port), timeout=300) as connection:
        connection.sendall(struct.pack(">q", 8 + len(request)) + request)
        answer = connection.makefile("rb")
        return answer.read(int.from_bytes(answer.read(8), "big") - 8)


@pytest.mark.parametrize("login", ["ticket", "keytab"])
@pytest.mark.parametrize("mode", ["cluster", "client"])
def test_spark_reads_and_writes_hdfs(site, kdc, folder, mode, login):
    """In cluster mode, it also outlives its tokens' first term, and its first executor."""
    folder.chmod(0o1777)
    flags = ["--deploy-mode", mode]
    site.env |= kdc.env_of(ANN) if login == "ticket" else kdc.env
    if login == "keytab":
        flags += ["--principal", f"{ANN}@{REALM}", "--keytab", kdc.keytab(ANN)]
    conf = {
        "spark.authenticate": "true",
        "spark.shuffle.service.enabled": "true",
        "spark.shuffle.service.port": site.spark_port,
        "spark.shuffle.readHostLocalDisk": "false",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.maxExecutors": 1,
        "spark.dynamicAllocation.executorIdleTimeout": "5s" if mode == "cluster" else "10m",
    }
    submitter = site.submit(folder, *flags, conf=conf)
    eventually(lambda: (folder / "held").exists() or submitter.poll() is not None)
    assert (folder / "held").exists(), site.log()[-6000:]
    assert b"SaslMessage" in ask_for_a_block(site.spark_port, site.last_job()["application_id"])
    if mode == "cluster":
        await_a_renewal_period(site.hdfs)
        eventually(lambda: [t["state"] for t in site.last_job()["tasks"]].count("running") == 1)
    (folder / "go").touch()
    assert submitter.wait(timeout=300) == 0, site.log()[-6000:]
    check_outcome(site, ANN, f"/tmp/secure/{folder.name}/part-00000")


def test_mapreduce_shuffles_and_only_its_user_reads_its_logs(site, kdc):
    own = kdc.env_of(BOB)
    flags = ["-Dyarn.app.mapreduce.am.staging-dir=/user"]
    paths = ["/tmp/secure/text", "/tmp/secure/counts"]
    told = run_mapreduce_example(site.conf, "wordcount", *flags, *paths, more_env=own)
    assert "Failed Shuffles=0" in told and "Shuffled Maps =1" in told
    application = check_outcome(site, BOB, "/tmp/secure/counts/part-r-00000")

    def logs(env):
        flags = ["-applicationId", application, "-appOwner", BOB]
        return run_hadoop(site.conf, "yarn", "logs", *flags, more_env=env).stdout

    assert "org.apache.hadoop.mapred.YarnChild" in logs(own)
    assert "YarnChild" not in logs(kdc.env_of(ANN))


@pytest.mark.slow
def test_livy_logs_in_by_its_keytab_and_submits_for_a_user(site, kdc, folder):
    folder.chmod(0o1777)
    (folder / "go").touch()
    site.hdfs.write("/tmp/secure/count_words.py", JOB.read_bytes())
    login = {
        "livy.server.launch.kerberos.principal": f"{PROXY}@{REALM}",
        "livy.server.launch.kerberos.keytab": kdc.keytab(PROXY, owner=PROXY),
    }
    env = kdc.env | {"KRB5CCNAME": f"FILE:{folder}/livy.ticket"}
    # Livy 0.7.1 brings a Hadoop that is older than Java's modules.
    env["HADOOP_OPTS"] = "--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED"
    conf = site.spark_settings() | {"spark.yarn.appMasterEnv.PYSPARK_PYTHON": PYTHON}
    request = {
        "file": "/tmp/secure/count_words.py",
        "args": [str(folder)],
        "proxyUser": ANN,
        "conf": {name: str(value) for name, value in conf.items()},
    }
    with contextlib.closing(Livy(site.conf, PROXY, login, env)) as livy:
        batch = f"/batches/{livy.call('POST', '/batches', request)['id']}"
        eventually(lambda: livy.call("GET", batch)["state"] not in ("starting", "running"))
        told = livy.call("GET", batch)
        assert told["state"] == "success", livy.call("GET", f"{batch}/log?size=200")["log"]
    assert check_outcome(site, ANN, f"/tmp/secure/{folder.name}/part-00000") == told["appId"]
