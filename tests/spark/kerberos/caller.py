"""Caller.java, which makes one call after another with Hadoop's own client."""

import os
import subprocess
from pathlib import Path

from cluster import QUICK_JVM
from hadoop import HADOOP_HOME, add_settings


class Caller:
    def __init__(self, conf, kdc):
        self.kdc = kdc
        self.keytabs = {}
        add_settings(conf / "core-site.xml", {})  # For the log's settings.
        self.log = conf.with_name("caller.log")
        java = ["java", *QUICK_JVM.split(), "--add-opens=java.base/java.lang=ALL-UNNAMED"]
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                [
                    *java,
                    "-cp",
                    f"{conf}:{HADOOP_HOME}/lib/*",
                    Path(__file__).with_name("Caller.java"),
                ],
                env=os.environ | kdc.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def call(self, action, principal=None, level=None, settings=None, **more):
        """With no principal it has no ticket. With master=True it shows the last master's token."""
        words = more | (settings or {})
        if level:
            words["hadoop.rpc.protection"] = level
        if principal:
            if principal not in self.keytabs:
                self.keytabs[principal] = self.kdc.keytab(principal)
            words |= {"principal": principal, "keytab": self.keytabs[principal]}
        line = [action, *(f"{name}={value}" for name, value in words.items())]
        print(*line, sep="\t", file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        assert answer, self.log.read_text()[-6000:]
        return answer

    def close(self):
        self.process.kill()
        self.process.wait()
