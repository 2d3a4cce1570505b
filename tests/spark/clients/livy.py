"""Livy's server, under an account of its own, and its REST API."""

import json
import urllib.request

from cluster import QUICK_JVM, SPARK_HOME
from hadoop import HADOOP_HOME, Server, free_ports, is_listening
from machines import PYTHON
from service_account import home_and_account

LIVY_HOME = HADOOP_HOME / "livy"


class Livy(Server):
    """It submits Spark in cluster mode, to the cluster that `conf` names."""

    def __init__(self, conf, user, more_settings=None, more_env=None):
        (self.port,) = free_ports(1)
        settings = {
            "livy.server.host": "127.0.0.1",
            "livy.server.port": self.port,
            "livy.spark.master": "yarn",
            "livy.spark.deploy-mode": "cluster",
            "livy.impersonation.enabled": "true",
            "livy.server.yarn.poll-interval": "300ms",
            "livy.server.yarn.app-lookup-timeout": "120s",
            "livy.ui.enabled": "false",
        } | (more_settings or {})
        (conf / "livy.conf").write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        home = conf.with_name("livy")
        account = home_and_account(home, user)
        env = {
            "HOME": str(home),
            "LIVY_CONF_DIR": str(conf),
            "LIVY_LOG_DIR": str(home),
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LAUNCHER_OPTS": QUICK_JVM,
            "SPARK_SUBMIT_OPTS": QUICK_JVM,
            "PYSPARK_PYTHON": PYTHON,
        } | (more_env or {})
        main = "org.apache.livy.server.LivyServer"
        super().__init__(conf, LIVY_HOME / "bin/hadoop", main, env, **account)

    def call(self, method, path, body=None):
        self.until(lambda: is_listening(self.port))
        request = urllib.request.Request(
            f"http://127.0.0.1:{self.port}{path}",
            None if body is None else json.dumps(body).encode(),
            {"Content-Type": "application/json"},
            method=method,
        )
        with urllib.request.urlopen(request) as answer:
            return json.load(answer)
