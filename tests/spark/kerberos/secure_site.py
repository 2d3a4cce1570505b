"""heddle with Kerberos on, and the settings with which Hadoop's clients log in to it."""

import json

from cluster import QUICK_JVM, Cluster, eventually
from hadoop import HADOOP_HOME, add_settings
from hadoop_site import HadoopSite
from kdc import ANN, BOB, EVE, MANAGER, PROXY

# For a [yarn] table. The tests' users are system accounts.
USERS = f"""system_users = {json.dumps([ANN, BOB, EVE])}
proxy_users = [{{ name = "{PROXY}", users = ["{ANN}"] }}]
"""


def kerberos_table(kdc, **more):
    keys = {"principal": MANAGER, "keytab": str(kdc.manager_keytab)} | more
    return "[kerberos]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def add_kerberos_settings(conf, protection="authentication,integrity,privacy"):
    core = {"hadoop.security.authentication": "kerberos", "hadoop.rpc.protection": protection}
    add_settings(conf / "core-site.xml", core)
    add_settings(conf / "yarn-site.xml", {"yarn.resourcemanager.principal": MANAGER})


class SecureCluster(Cluster):
    """`heddle up`, with no HDFS. `kerberos` are keys of that table. No client has a ticket yet."""

    def __init__(self, folder, kdc, config="", **kerberos):
        self.kdc = kdc
        self.config = f"[yarn]\n{USERS}{config}\n{kerberos_table(kdc, **kerberos)}"
        super().__init__(folder)
        add_kerberos_settings(folder / "conf")

    def start(self):
        self.env |= self.kdc.env
        local = "[local]\ncores = 16\nmemory = '16GiB'\n"
        (self.folder / "config.toml").write_text(local + self.config)
        super().start()


class SecureSite(HadoopSite):
    """A manager and an agent beside a SecureHdfs. No client has a ticket yet.

    `config` and `agent` follow the keys of their [yarn] tables. `kerberos` are keys of that table.
    """

    def __init__(self, folder, hdfs, config="", agent="", **kerberos):
        self.kdc = hdfs.kdc
        self.hdfs = hdfs
        # A site's JVMs find krb5.conf in /etc, and its `hadoop` finds the site's settings.
        settings = [f"HADOOP_OPTS={self.kdc.java_option}", f"HADOOP_CONF_DIR={folder}/conf"]
        command = ["env", *settings, str(HADOOP_HOME / "bin/hadoop")]
        hadoop = f"hadoop_command = {json.dumps(command)}\n"
        table = kerberos_table(self.kdc, **kerberos)
        manager = f"[yarn]\n{USERS}{hadoop}{config}\n{table}"
        super().__init__(
            folder, hdfs, manager, agent=f"{hadoop}{agent}\n{table}", java=self.kdc.java_option
        )
        add_kerberos_settings(self.conf)

    def start(self):
        self.env |= self.kdc.env | {"SSL_CERT_FILE": str(self.hdfs.certificate)}
        super().start()

    def await_uploads(self):
        eventually(lambda: not list(self.folder.glob("a/logs/unsent/*")))

    def place_of(self, job):
        """The folder of its aggregated logs."""
        return self.json("logs", job, "--list")[0]["aggregated"]["folder"]

    def spark_settings(self):
        settings = super().spark_settings()
        del settings["spark.yarn.stagingDir"]  # The user's home in HDFS.
        for role in ("driver", "executor", "yarn.am"):
            settings[f"spark.{role}.extraJavaOptions"] = f"{QUICK_JVM} {self.kdc.java_option}"
        return settings
