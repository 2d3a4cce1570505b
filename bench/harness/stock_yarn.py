"""Hadoop's ResourceManager and NodeManager, each tuned for the figure that is taken."""

import os
import shutil
import time
import xml.etree.ElementTree as xml
from collections.abc import Mapping
from pathlib import Path

from daemons import Setup
from processes import Command, Server, is_listening

Settings = Mapping[str, object]

SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler"
CLIENT_PORT = 8032
FAST_JVM = ["-XX:+UseParallelGC", "-Xms4g", "-Xmx4g"]
SMALL_JVM = ["-XX:+UseSerialGC", "-Xms32m", "-XX:TieredStopAtLevel=1"]
# At the default level, it writes several lines for each container.
LOG_SETTINGS = """log4j.rootLogger=ERROR,err
log4j.appender.err=org.apache.log4j.ConsoleAppender
log4j.appender.err.target=System.err
log4j.appender.err.layout=org.apache.log4j.SimpleLayout
"""
CAPACITY = {
    "root.queues": "default",
    "root.default.capacity": 100,
    "maximum-am-resource-percent": 1,
    "node-locality-delay": -1,
    "per-node-heartbeat.multiple-assignments-enabled": "true",
    "per-node-heartbeat.maximum-container-assignments": -1,
    "per-node-heartbeat.maximum-offswitch-assignments": 100_000,
}
FAIR = {
    "assignmultiple": "true",
    "dynamic.max.assign": "false",
    "max.assign": -1,
    "user-as-default-queue": "false",
}
FAIR_QUEUES = """<allocations>
  <queue name="default"><maxAMShare>-1</maxAMShare></queue>
</allocations>
"""


def prefixed(prefix: str, settings: Settings) -> dict[str, object]:
    return {prefix + name: value for name, value in settings.items()}


def write_settings(path: Path, settings: Settings) -> None:
    top = xml.Element("configuration")
    for name, value in settings.items():
        setting = xml.SubElement(top, "property")
        xml.SubElement(setting, "name").text = name
        xml.SubElement(setting, "value").text = str(value)
    xml.ElementTree(top).write(path)


def java(setup: Setup, conf: Path, options: list[str], *words: str | Path) -> Command:
    (conf / "log4j.properties").write_text(LOG_SETTINGS)
    classes = f"{conf}:{setup.build}/peers/classes:{setup.build}/peers/lib/*"
    return ["java", *options, "--add-opens=java.base/java.lang=ALL-UNNAMED", "-cp", classes, *words]


class ResourceManager(Server):
    """It stores nothing, since recovery is off as by default. heddle always does."""

    def __init__(
        self, setup: Setup, conf: Path, scheduler: str, jvm: list[str], more: Settings | None = None
    ) -> None:
        (conf / "fair-scheduler.xml").write_text(FAIR_QUEUES)
        capacity = prefixed("yarn.scheduler.capacity.", CAPACITY)
        write_settings(conf / "capacity-scheduler.xml", capacity)
        settings = {
            "hadoop.tmp.dir": conf / "tmp",
            "yarn.resourcemanager.hostname": "127.0.0.1",
            "yarn.resourcemanager.scheduler.class": (
                f"{SCHEDULERS}.{scheduler.lower()}.{scheduler}Scheduler"
            ),
            "yarn.client.application-client-protocol.poll-interval-ms": 50,
            **prefixed("yarn.scheduler.fair.", FAIR),
            **(more or {}),
        }
        write_settings(conf / "yarn-site.xml", settings)
        main = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
        super().__init__(java(setup, conf, jvm, main), conf / "resourcemanager.log")
        self.until(lambda: is_listening(CLIENT_PORT), pause_s=0.01)
        self.start_s = time.monotonic() - self.started


def node_settings(folder: Path, heartbeat_ms: int = 10) -> Settings:
    """With these, neither scheduler waits long for a heartbeat."""
    node = {
        "hostname": "127.0.0.1",
        "address": "127.0.0.1:8041",
        "local-dirs": folder / "local",
        "log-dirs": folder / "logs",
        "resource.memory-mb": 8192,
        "vmem-check-enabled": "false",
        "disk-health-checker.max-disk-utilization-per-disk-percentage": 100,
    }
    return {
        **prefixed("yarn.nodemanager.", node),
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": heartbeat_ms,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-min-ms": heartbeat_ms,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-max-ms": heartbeat_ms,
    }


def start_node_manager(setup: Setup, conf: Path, jvm: list[str] = SMALL_JVM) -> Server:
    main = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
    java_home = Path(shutil.which("java") or "").resolve().parents[1]
    env = os.environ | {"JAVA_HOME": str(java_home)}
    server = Server(java(setup, conf, jvm, main), conf / "nodemanager.log", env)
    server.until(lambda: is_listening(8041))
    return server
