"""A real `heddle up`, with the real spark-submit and yarn commands pointed at it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

# It is not imported, since the demo of Hadoop uses this file and installs no Spark.
SPARK_HOME = Path(sysconfig.get_path("purelib"), "pyspark")
JOBS = Path(__file__).with_name("jobs.py")
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SUMS = [166833, 166167, 166500]  # What most of jobs.py computes.
YARN_CLASSES = {"node": "NodeCLI", "queue": "QueueCLI"}


def eventually(condition, limit=300):
    """Polls until the condition gives a true value, and returns that."""
    deadline = time.monotonic() + limit
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return value


class Clients:
    """The real spark-submit and yarn commands. A subclass has the daemons, and `heddle`."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.env = os.environ | {
            "HEDDLE_DIR": str(self.state),
            "HADOOP_CONF_DIR": str(folder / "conf"),
            "SPARK_HOME": str(SPARK_HOME),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LAUNCHER_OPTS": QUICK_JVM,
            "SPARK_SUBMIT_OPTS": QUICK_JVM,
            "PYSPARK_PYTHON": sys.executable,
        }
        self.submitters = []
        self.enter = []  # What takes a client to its machine.
        self.jobs = JOBS
        self.own_address = {
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
        }

    def stop_submitters(self):
        for submitter in self.submitters:
            if submitter.poll() is None:
                os.killpg(submitter.pid, signal.SIGKILL)
                submitter.wait()

    def json(self, *arguments):
        return json.loads(self.heddle(*arguments, "--json"))

    def job(self):
        return self.json("show", "1")

    def workers(self, state):
        return [t for t in self.job()["tasks"] if t["group"] != "master" and t["state"] == state]

    def yarn(self, command, *arguments, env=None, enter=None, **how):
        """Returns the status, and both outputs as one text."""
        name = YARN_CLASSES.get(command, "ApplicationCLI")
        java = ["java", *QUICK_JVM.split(), "-cp", f"{self.folder}/conf:{SPARK_HOME}/jars/*"]
        java.append(f"org.apache.hadoop.yarn.client.cli.{name}")
        java += arguments if command in YARN_CLASSES else [command, *arguments]
        done = subprocess.run(
            [*(enter or self.enter), *java],
            env=self.env | (env or {}),
            text=True,
            capture_output=True,
            cwd="/",
            **how,
        )
        return done.returncode, done.stdout + done.stderr

    def spark_settings(self):
        settings = {
            "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
            "spark.yarn.stagingDir": f"file://{self.folder}/staging",
            **self.own_address,
            "spark.executor.instances": 1,
            "spark.executor.memory": "512m",
            "spark.ui.enabled": "false",
            "spark.yarn.report.interval": "200ms",
            "spark.yarn.scheduler.heartbeat.interval-ms": "300ms",
        }
        for role in ("driver", "executor", "yarn.am"):
            settings[f"spark.{role}.extraJavaOptions"] = QUICK_JVM
        return settings

    def submit(self, job, *flags, conf=None, log="spark-submit.log"):
        """Starts spark-submit on a function of jobs.py. A setting of None is left out."""
        command = [SPARK_HOME / "bin/spark-submit", "--master", "yarn", *flags]
        for key, value in (self.spark_settings() | (conf or {})).items():
            if value is not None:
                command += ["--conf", f"{key}={value}"]
        with open(self.folder / log, "w") as output:
            submitter = subprocess.Popen(
                [*self.enter, *command, self.jobs, job, self.folder],
                env=self.env,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self.submitters.append(submitter)
        return submitter

    def submit_java(self, source, *arguments):
        """Runs a program, and returns what it printed. By default it is given its own command."""
        jars = [
            str(jar)
            for name in ("hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*")
            for jar in (SPARK_HOME / "jars").glob(name)
        ]
        java = ["java", *QUICK_JVM.split(), "-cp", ":".join([f"{self.folder}/conf", *jars])]
        java.append(str(Path(__file__).with_name(source)))
        java += arguments or [shlex.join(java)]
        client = subprocess.run(java, text=True, capture_output=True, timeout=600)
        assert client.returncode == 0, client.stderr
        return client.stdout

    def log(self, name="spark-submit.log"):
        return (self.folder / name).read_text()

    def heard(self, name):
        """What the job has written to the file, once it has."""
        path = self.folder / name
        eventually(lambda: path.exists() or self.submitters[-1].poll() is not None)
        assert path.exists(), self.log()[-6000:]
        return json.loads(path.read_text())

    def tell(self, name):
        (self.folder / name).touch()

    def result(self):
        """The job's result, once both Spark and heddle say that it succeeded."""
        assert self.submitters[-1].wait(timeout=300) == 0, self.log()[-6000:]
        self.heddle("wait", "1")
        return self.heard("result")


class Cluster(Clients):
    def __init__(self, folder):
        super().__init__(folder)
        (folder / "config.toml").write_text("[local]\ncores = 2\nmemory = '16GiB'\n")
        self.start()
        self.heddle("yarn-conf", folder / "conf")

    def start(self):
        command = [
            os.environ["HEDDLE"],
            "up",
            "--any-port",
            "--config",
            self.folder / "config.toml",
        ]
        self.daemon = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
        assert self.daemon.stdout.readline().startswith("ready")

    def close(self):
        self.stop_submitters()
        if self.daemon.poll() is not None:
            self.start()
        self.daemon.terminate()
        assert self.daemon.wait() == 0

    def heddle(self, *arguments):
        command = [os.environ["HEDDLE"], *arguments]
        return subprocess.run(
            command, env=self.env, check=True, text=True, capture_output=True
        ).stdout

    def stderr_of(self, *arguments):
        command = [os.environ["HEDDLE"], *arguments]
        return subprocess.run(command, env=self.env, text=True, capture_output=True).stderr


class SplitCluster(Cluster):
    """A manager and two agents that share this machine. The agents have room for one JVM each."""

    stderr = None  # Of the daemons.

    def start(self):
        self.agents = []
        config = self.folder / "manager.toml"
        config.touch()
        self.daemon = self.run_daemon("manager", self.state, "--config", config)
        join = ["--join", self.json("status")["endpoints"]["agents"]]
        join += ["--token", self.heddle("join-token").strip()]
        (self.folder / "agent.toml").write_text("[local]\ncores = 1\nmemory = '1GiB'\n")
        for name in ("a", "b"):
            flags = [*join, "--name", name, "--config", self.folder / "agent.toml"]
            self.agents.append(self.run_daemon("agent", self.folder / name, *flags))

    def run_daemon(self, role, folder, *flags):
        command = [os.environ["HEDDLE"], role, "--any-port", "--dir", folder, *flags]
        outputs = {"stdout": subprocess.PIPE, "stderr": self.stderr}
        daemon = subprocess.Popen(command, env=self.env, text=True, **outputs)
        assert daemon.stdout.readline().startswith("ready")
        return daemon

    def close(self):
        for agent in self.agents:
            agent.terminate()
        statuses = [agent.wait() for agent in self.agents]
        super().close()
        assert statuses == [0] * len(self.agents)
