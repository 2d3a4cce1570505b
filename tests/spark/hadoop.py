"""The real Hadoop of scripts/install-hadoop: its commands, its settings, and HDFS on loopback."""

import contextlib
import ctypes
import json
import os
import socket
import subprocess
import tempfile
import urllib.request
import xml.etree.ElementTree as xml
from pathlib import Path

from cluster import eventually

HADOOP_HOME = Path(os.environ.get("HEDDLE_HADOOP", Path(__file__).parents[2] / "build/hadoop"))
CLONE_NEWNET = 0x40000000
LOG_SETTINGS = """log4j.rootLogger=INFO,err
log4j.appender.err=org.apache.log4j.ConsoleAppender
log4j.appender.err.target=System.err
log4j.appender.err.layout=org.apache.log4j.PatternLayout
log4j.appender.err.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


def leave_the_network():
    """MapReduce listens on every address whatever it is told, so root gets a network of its own."""
    own_address = socket.gethostbyname(socket.gethostname())
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0:
        links = f"link set lo up\naddress replace {own_address}/32 dev lo\n"
        subprocess.run(["ip", "-batch", "-"], input=links, text=True, check=True)


@contextlib.contextmanager
def readable_folder():
    with tempfile.TemporaryDirectory(prefix="heddle-test-", dir="/var/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def add_settings(path, settings):
    """Appends to a file like core-site.xml, which is made if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (path.parent / "log4j.properties").write_text(LOG_SETTINGS)
    top = xml.parse(path).getroot() if path.exists() else xml.Element("configuration")
    for name, value in settings.items():
        setting = xml.SubElement(top, "property")
        xml.SubElement(setting, "name").text = name
        xml.SubElement(setting, "value").text = str(value)
    xml.ElementTree(top).write(path)


def run_hadoop(conf, command, *arguments, more_env=None, **how):
    """Runs `hadoop`, `hdfs`, `mapred` or `yarn`. By default both outputs are in `stdout`."""
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "cwd": "/"} | how
    return subprocess.run(
        [HADOOP_HOME / "bin" / command, *map(str, arguments)],
        env=os.environ | {"HADOOP_CONF_DIR": str(conf)} | (more_env or {}),
        text=True,
        timeout=600,
        **how,
    )


class Server:
    """One of Hadoop's daemons. It logs to a file beside its settings."""

    def __init__(self, conf, command, name, env=None, **how):
        self.log = conf.with_name(f"{name}.log")
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(
                [HADOOP_HOME / "bin" / command, name],
                env=os.environ | {"HADOOP_CONF_DIR": str(conf)} | (env or {}),
                stdout=log,
                stderr=log,
                cwd=conf,
                **how,
            )

    def until(self, condition):
        def holds():
            assert self.process.poll() is None, self.log.read_text()[-6000:]
            return condition()

        return eventually(holds)

    def close(self):
        self.process.kill()
        self.process.wait()


class Hdfs:
    """A NameNode and a DataNode. Everybody may write in /tmp and /user.

    The account `daemon` is a proxy user.
    """

    def __init__(self, folder):
        rpc, web = free_ports(2)
        self.authority = f"127.0.0.1:{rpc}"
        self.url = f"hdfs://{self.authority}"
        self.web_url = f"http://127.0.0.1:{web}"
        self.client_settings = {"fs.defaultFS": self.url, "dfs.replication": 1}
        self.conf = folder / "conf"
        self.servers = []
        self.env = {}
        own = {
            "hadoop.tmp.dir": folder / "data",
            "dfs.namenode.http-address": f"127.0.0.1:{web}",
            "dfs.datanode.hostname": "127.0.0.1",
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
            **{f"dfs.datanode.{kind}address": "127.0.0.1:0" for kind in ("", "http.", "ipc.")},
            **{f"hadoop.proxyuser.daemon.{limit}": "*" for limit in ("hosts", "users")},
        }
        add_settings(self.conf / "core-site.xml", self.client_settings)
        add_settings(self.conf / "hdfs-site.xml", self.client_settings | own)

    def start(self):
        flags = ["-format", "-nonInteractive"]
        made = run_hadoop(self.conf, "hdfs", "namenode", *flags, more_env=self.env)
        assert made.returncode == 0, made.stdout[-6000:]
        for name in ("namenode", "datanode"):
            self.servers.append(Server(self.conf, "hdfs", name, self.env))
        self.servers[1].until(lambda: self.servers[0].until(lambda: True) and self.is_ready())
        for path in ("/tmp", "/user"):
            self.call("PUT", path, "MKDIRS", "&permission=1777")

    def is_ready(self):
        query = "jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState"
        try:
            with self.send(urllib.request.Request(f"{self.web_url}/{query}")) as answer:
                beans = json.load(answer)["beans"]
        except OSError:
            return False
        return any(b["CapacityTotal"] > 0 and b["FSState"] == "Operational" for b in beans)

    def address(self, path, operation, more=""):
        quoted = urllib.request.quote(path)
        user = urllib.request.quote(self.conf.owner())
        return f"{self.web_url}/webhdfs/v1{quoted}?op={operation}&user.name={user}{more}"

    def send(self, request):
        return urllib.request.urlopen(request)

    def call(self, method, path, operation, more=""):
        """A WebHDFS call as the superuser, which spares the start of a JVM."""
        request = urllib.request.Request(self.address(path, operation, more), method=method)
        with self.send(request) as answer:
            return answer.read()

    def status(self, path):
        return json.loads(self.call("GET", path, "GETFILESTATUS"))["FileStatus"]

    def listing(self, path):
        return json.loads(self.call("GET", path, "LISTSTATUS"))["FileStatuses"]["FileStatus"]

    def read(self, path):
        return self.call("GET", path, "OPEN")

    def write(self, path, data, permission="644"):
        where = self.call("PUT", path, "CREATE", f"&noredirect=true&permission={permission}")
        request = urllib.request.Request(json.loads(where)["Location"], data, method="PUT")
        self.send(request).close()

    def close(self):
        for server in self.servers:
            server.close()
