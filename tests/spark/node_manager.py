"""A stock NodeManager with MapReduce's shuffle service, and the settings that jobs need for it."""

import os
import shutil
import signal
from pathlib import Path

from cluster import QUICK_JVM
from hadoop import HADOOP_HOME, Server, add_settings, free_ports

JAVA_HOME = Path(shutil.which("java") or "").resolve().parents[1]


def add_node_settings(conf):
    """Returns the ports of its containers and of its web pages."""
    port, web_port = free_ports(2)
    own = {
        "address": f"127.0.0.1:{port}",
        "webapp.address": f"127.0.0.1:{web_port}",
        "localizer.address": "127.0.0.1:0",
        "local-dirs": conf.with_name("local"),
        "log-dirs": conf.with_name("logs"),
        "resource.memory-mb": 4096,
        "resource.cpu-vcores": 2,
        "aux-services": "mapreduce_shuffle",
        "vmem-check-enabled": "false",
        "disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    }
    settings = {f"yarn.nodemanager.{name}": value for name, value in own.items()}
    add_settings(conf / "yarn-site.xml", settings)
    add_settings(conf / "mapred-site.xml", {"mapreduce.shuffle.port": 0})
    return port, web_port


def add_job_settings(conf, java=""):
    java += f" {QUICK_JVM} -Xmx400m --add-opens=java.base/java.lang=ALL-UNNAMED"
    settings = {
        "mapreduce.framework.name": "yarn",
        "mapreduce.application.classpath": f"{HADOOP_HOME}/lib/*",
        "mapreduce.jobhistory.address": "",
        "mapreduce.map.java.opts": java,
        "mapreduce.reduce.java.opts": java,
        "mapreduce.reduce.speculative": "false",
        "mapreduce.client.completion.pollinterval": 300,
        "yarn.app.mapreduce.am.command-opts": java,
        "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": 300,
    }
    add_settings(conf / "mapred-site.xml", settings)


class NodeManager(Server):
    def __init__(self, conf, env=None):
        self.port, self.web_port = add_node_settings(conf)
        self.local = conf.with_name("local")
        super().__init__(conf, "yarn", "nodemanager", {"JAVA_HOME": str(JAVA_HOME)} | (env or {}))

    def close(self):
        """Its containers would outlive it."""
        super().close()
        for pid_file in self.local.glob("nmPrivate/application_*/container_*/*.pid"):
            try:
                os.killpg(int(pid_file.read_text()), signal.SIGKILL)
            except (ProcessLookupError, ValueError):
                continue
