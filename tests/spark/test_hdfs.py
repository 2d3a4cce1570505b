"""Resources on a real HDFS, through WebHDFS and through `hadoop fs`."""

import contextlib
import json
import os
import posixpath
import pwd
from urllib.parse import quote

import pytest
from hadoop import HADOOP_HOME, add_settings
from staging import ODD_NAMES, StagingCluster, resource

WORD_COUNT = """
import json, sys
from pathlib import Path
from pyspark import SparkContext
with SparkContext() as spark:
    counts = spark.textFile(sys.argv[1]).flatMap(str.split).countByValue()
Path(sys.argv[2], "result").write_text(json.dumps(counts))
"""


@pytest.fixture
def site(way, hdfs, folder):
    """Its `hadoop` notes each run in the file `runs`."""
    (folder / "runs").touch()
    (folder / "runs").chmod(0o666)
    command = ["sh", "-c", f'id -un >> {folder}/runs; exec "$0" "$@"', f"{HADOOP_HOME}/bin/hadoop"]
    settings = f"hadoop_command = {json.dumps(command)}\n"
    if way == "webhdfs":
        settings += f"webhdfs = {{ '{hdfs.authority}' = '{hdfs.web_url}' }}"
    add_settings(folder / "hadoop/core-site.xml", {})
    env = {"HADOOP_CONF_DIR": str(folder / "hadoop"), "LANG": "C"} if way == "hadoop" else {}
    with contextlib.closing(StagingCluster(folder, settings, env)) as started:
        yield started


def hadoop_runs(site):
    return (site.folder / "runs").read_text().split()


def on_hdfs(hdfs, path, later_ms=0, login=""):
    status = hdfs.status(path)
    server = f"hdfs://{login}{hdfs.authority}"
    return resource(server, path, status["length"], status["modificationTime"] + later_ms)


@pytest.mark.parametrize("way", ["webhdfs"])
def test_spark_is_staged_on_hdfs_and_reads_from_it(site, hdfs, folder):
    hdfs.write("/tmp/spark/input", b"warp weft\nweft heddle weft\n")
    add_settings(folder / "conf/core-site.xml", hdfs.client_settings)
    site.jobs = folder / "count.py"
    site.jobs.write_text(WORD_COUNT)
    conf = {"spark.yarn.stagingDir": f"{hdfs.url}/tmp/spark"}
    site.submit(f"{hdfs.url}/tmp/spark/input", "--deploy-mode", "cluster", conf=conf)
    assert site.result() == {"warp": 1, "weft": 3, "heddle": 1}
    assert f"-> {hdfs.url}/tmp/spark/" in site.log()
    assert hadoop_runs(site) == []


@pytest.mark.parametrize("way", ["webhdfs", "hadoop"])
def test_odd_names_and_folders_arrive_with_few_runs_of_hadoop(site, hdfs, way):
    top = f"/tmp/names by {way}"
    names = [*ODD_NAMES, "tree/-rf", "tree/deep/empty", "other/-rf"]
    bodies = {name: b"" if name.endswith("empty") else name.encode() for name in names}
    for name, body in bodies.items():
        draft = posixpath.dirname(f"{top}/{name}") + "/draft"  # `write` cannot spell every name.
        hdfs.write(draft, body)
        hdfs.call("PUT", draft, "RENAME", "&destination=" + quote(f"{top}/{name}"))
    wanted = {name: on_hdfs(hdfs, f"{top}/{name}") for name in [*ODD_NAMES, "tree", "other/-rf"]}
    assert [launched.files() for launched in [site.launch(wanted), site.launch(wanted)]] == [
        bodies
    ] * 2
    assert len(hadoop_runs(site)) == (2 if way == "hadoop" else 0)  # Two files are called -rf.

    stale = on_hdfs(hdfs, f"{top}/-rf", later_ms=1000)
    assert "has changed since" in site.launch({"f": stale}).refusal()


@pytest.mark.parametrize("way", ["hadoop"])
def test_hadoop_finds_a_server_whose_url_has_a_password(site, hdfs):
    hdfs.write("/tmp/behind-a-login", b"body")
    wanted = on_hdfs(hdfs, "/tmp/behind-a-login", login="me:hush@")
    assert site.launch({"f": wanted}).files() == {"f": b"body"}


@pytest.mark.parametrize("way", ["webhdfs", "hadoop"])
def test_files_are_read_as_the_submitter(site, hdfs, way):
    if os.geteuid() != 0:
        pytest.skip("submitting as another user needs root")
    if way == "hadoop" and not all(up.stat().st_mode & 0o001 for up in HADOOP_HOME.parents):
        pytest.skip("other users cannot reach Hadoop's jars")
    user = pwd.getpwuid(65534).pw_name
    hdfs.write(f"/tmp/rights-{way}/open", b"open")
    hdfs.write(f"/tmp/rights-{way}/closed", b"closed", permission="600")
    readable = site.launch({"f": on_hdfs(hdfs, f"/tmp/rights-{way}/open")}, user=user)
    assert readable.files() == {"f": b"open"}
    told = site.launch({"f": on_hdfs(hdfs, f"/tmp/rights-{way}/closed")}, user=user).refusal()
    assert f"Permission denied: user={user}, access=READ" in told
    assert hadoop_runs(site) == ([user] * 2 if way == "hadoop" else [])
