"""A Hadoop site with no NodeManager. The tests, the demo and the benchmark all start this one."""

import json

from cluster import SplitCluster, eventually
from hadoop import HADOOP_HOME, add_settings, run_hadoop
from node_manager import add_job_settings
from tez import add_tez_settings

AGENT = """
[local]
cores = {cores}
memory = "{containers}GiB"

[yarn]
webhdfs = {{ "{hdfs.authority}" = "{hdfs.web_url}" }}
{more}

[yarn.sidecar]
classpath = ["{home}/lib/*"]
java_options = {java}

[yarn.services.mapreduce_shuffle]
port = 0
"""


def add_client_settings(conf, hdfs, java=""):
    """What MapReduce and Tez need, whoever manages the cluster. Each container gets 1 GiB."""
    add_settings(conf / "core-site.xml", hdfs.client_settings)
    add_job_settings(conf, java)
    add_settings(conf / "mapred-site.xml", {"yarn.app.mapreduce.am.resource.mb": 1024})
    add_tez_settings(conf)


def run_mapreduce_example(conf, *arguments, home=HADOOP_HOME, **how):
    """Returns what its client printed."""
    (examples,) = home.glob("lib/hadoop-mapreduce-examples-*.jar")
    done = run_hadoop(conf, home / "bin/hadoop", "jar", examples, *arguments, **how)
    assert done.returncode == 0, done.stdout[-6000:]
    return done.stdout


class HadoopSite(SplitCluster):
    """A manager with the config given, and an agent that runs MapReduce's shuffle service.

    `agent` follows the keys of the agent's [yarn] table. `java` are options for the node's JVMs.
    `nodes` are the whole configs of other agents in its place, by name.
    """

    def __init__(self, folder, hdfs, config="", containers=6, agent="", java="", nodes=None):
        self.conf = folder / "conf"
        (folder / "manager.toml").write_text(config)
        # Every container names a core. Only the memory shall limit their number, as in YARN.
        own = {"cores": 16, "containers": containers, "java": json.dumps(java.split())}
        self.nodes = nodes or {"a": AGENT.format(**own, hdfs=hdfs, home=HADOOP_HOME, more=agent)}
        for name, text in self.nodes.items():
            (folder / f"{name}.toml").write_text(text)
        super().__init__(folder)
        add_client_settings(self.conf, hdfs, java)

    def start(self):
        self.agents = []
        config = self.folder / "manager.toml"
        self.daemon = self.run_daemon("manager", self.state, "--config", config)
        flags = ["--join", self.json("status")["endpoints"]["agents"]]
        flags += ["--token", self.heddle("join-token").strip()]
        for name in self.nodes:
            self.agents.append(self.run_agent(name, *flags))
        eventually(self.is_ready)

    def run_agent(self, name, *flags):
        flags += ("--name", name, "--config", self.folder / f"{name}.toml")
        return self.run_daemon("agent", self.folder / name, *flags)

    def is_ready(self):
        nodes = self.json("nodes")
        for node in nodes:
            assert "ended" not in (node["trouble"] or ""), node["trouble"]
        return [node["state"] for node in nodes] == ["ready"] * len(self.nodes)

    def close(self):
        """After Ctrl-C they are stopping already. The agent goes first, and stops its tasks."""
        self.stop_submitters()
        for daemon in [*self.agents, self.daemon]:
            daemon.terminate()
            daemon.wait()
        assert {daemon.returncode for daemon in [*self.agents, self.daemon]} == {0}

    def job_ids(self):
        return sorted((job["id"] for job in self.json("jobs", "--all")), key=int)

    def last_job(self):
        return self.json("show", self.job_ids()[-1])

    def await_last_job(self):
        """Returns it once it has succeeded."""
        self.heddle("wait", self.job_ids()[-1])
        return self.last_job()
