"""Two managers on etcd and an agent, all on loopback, and Hadoop's clients in one JVM."""

import json
import os
import subprocess
from pathlib import Path

from cluster import eventually
from hadoop import HADOOP_HOME, add_settings, free_ports, is_listening
from kdc import ANN, BOB, MANAGER, PROXY
from secure_site import USERS, add_kerberos_settings, kerberos_table

MANAGERS = ("m1", "m2")
CONFIG = """
[cluster]
node_timeout = "30s"

[etcd]
endpoints = ["127.0.0.1:{etcd}"]
allow_plain_text = true
lease = "5s"
"""


class RefusedError(Exception):
    pass


class TokenSite:
    """HDFS is a name service here, whose first NameNode is down. `kerberos` are keys of that table.

    The agent cannot aggregate logs until `logs` is no longer a file.
    """

    def __init__(self, folder, hdfs, **kerberos):
        self.folder = folder
        self.hdfs = hdfs
        self.kerberos = kerberos
        self.conf = folder / "conf"
        self.logs = folder / "app-logs"
        self.logs.touch()
        self.processes = {}
        self.logins = {name: f"{name}={hdfs.kdc.keytab(name)}" for name in (ANN, BOB, PROXY)}
        homes = {"HADOOP_HOME": str(HADOOP_HOME), "HADOOP_CONF_DIR": str(self.conf)}
        self.env = os.environ | hdfs.kdc.env | homes | {"no_proxy": "*", "NO_PROXY": "*"}

    def open(self):
        etcd, peers, down = free_ports(3)
        urls = [f"--{side}-client-urls=http://127.0.0.1:{etcd}" for side in ("listen", "advertise")]
        urls.append(f"--listen-peer-urls=http://127.0.0.1:{peers}")
        self.launch("etcd", "etcd", f"--data-dir={self.folder}/etcd", *urls)
        eventually(lambda: is_listening(etcd))
        aggregation = f"[log_aggregation]\nfolder = '{self.logs}'\n"
        kerberos = kerberos_table(self.hdfs.kdc, **self.kerberos)
        for name in MANAGERS:
            config = f"{CONFIG.format(etcd=etcd)}[yarn]\n{USERS}{aggregation}{kerberos}"
            (self.folder / f"{name}.toml").write_text(config)
            self.start(name)
        local = "[local]\ncores = 4\nmemory = '4GiB'\n"
        (self.folder / "agent.toml").write_text(local + aggregation)
        join = ["--join", self.status(self.leader())["endpoints"]["agents"]]
        self.start("agent", *join, "--token", self.heddle("join-token").strip())
        eventually(lambda: len(self.status(self.leader())["managers"]) == 2)
        self.heddle("yarn-conf", self.conf)
        name_service = {
            "fs.defaultFS": "hdfs://ns",
            "dfs.nameservices": "ns",
            "dfs.ha.namenodes.ns": "down,up",
            "dfs.namenode.rpc-address.ns.down": f"127.0.0.1:{down}",
            "dfs.namenode.rpc-address.ns.up": self.hdfs.authority,
            "dfs.client.failover.proxy.provider.ns": "org.apache.hadoop.hdfs.server.namenode.ha."
            "ConfiguredFailoverProxyProvider",
        }
        for name in ("core-site.xml", "hdfs-site.xml"):
            add_settings(self.conf / name, self.hdfs.client_settings | name_service)
        add_kerberos_settings(self.conf)
        classpath = f"{self.conf}:{HADOOP_HOME}/lib/*"
        java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.launch("client", *java, Path(__file__).with_name("Tokens.java"), **pipes)

    def launch(self, name, *command, **how):
        with open(self.folder / f"{name}.log", "a") as log:
            how = {"stdout": log, "stderr": log, "env": self.env, "text": True} | how
            self.processes[name] = subprocess.Popen(command, **how)

    def start(self, name, *flags):
        role = "manager" if name in MANAGERS else "agent"
        place = ["--dir", self.folder / name, "--config", self.folder / f"{name}.toml"]
        command = [os.environ["HEDDLE"], role, "--any-port", *place, *flags]
        self.launch(name, *command, stdout=subprocess.PIPE)
        assert self.processes[name].stdout.readline().startswith("ready"), self.log(name)

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def fail_over(self):
        former = self.leader()
        self.kill(former)
        self.leader()
        self.start(former)

    def close(self):
        for name, process in reversed(self.processes.items()):
            process.terminate()
            process.wait()
            print(f"--- {name}\n{self.log(name)[-3000:] if name != 'etcd' else ''}")

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def run(self, name, *arguments):
        env = self.env | {"HEDDLE_DIR": str(self.folder / name)}
        command = [os.environ["HEDDLE"], *arguments]
        return subprocess.run(command, env=env, text=True, capture_output=True)

    def status(self, name):
        return json.loads(self.run(name, "status", "--json").stdout or "{}")

    def leads(self, name):
        status = self.status(name)
        port = (self.folder / name / "agents.port").read_text().strip()
        return status.get("role") == "leader" and status["endpoints"]["agents"].endswith(f":{port}")

    def leader(self):
        return eventually(lambda: next(filter(self.leads, MANAGERS), None))

    def heddle(self, *arguments):
        done = self.run(self.leader(), *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def call(self, login, *words):
        """See Tokens.java. The login may also be a user's name."""
        client = self.processes["client"]
        print(self.logins.get(login, login), *words, sep="\t", file=client.stdin, flush=True)
        verdict, _, answer = client.stdout.readline().rstrip("\n").partition(" ")
        if verdict == "refused":
            raise RefusedError(answer)
        assert verdict == "ok", self.log("client")[-6000:]
        return answer

    def hdfs_token(self, renewer=MANAGER):
        return self.call(ANN, "hdfs-token", renewer)

    def submit(self, *tokens, command="", cancels=True, login=ANN):
        return self.call(login, "submit", command, cancels, *tokens)

    def hdfs_says(self, token):
        """Whether it is "live", "expired" or "cancelled"."""
        try:
            self.call(token, "hdfs-look")
        except RefusedError as refusal:
            assert "InvalidToken" in str(refusal)
            return "expired" if "expired" in str(refusal) else "cancelled"
        return "live"
