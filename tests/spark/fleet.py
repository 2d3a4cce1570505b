"""Two real managers, three agents and etcd, each on a machine of its own."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

from cluster import JOBS, Clients, eventually
from machines import PYTHON

# Only the upper half of the network is trusted.
HOSTS = {"etcd": 1, "m1": 11, "m2": 12, "n1": 21, "n2": 22, "n3": 23, "stranger": 99, "desk": 200}
NODES = ["n1", "n2", "n3"]
MANAGER = """
[manager]
listen = "{listen}"
address = "{address}"

[yarn]
trusted_networks = ["192.0.2.128/25", "2001:db8::/32"]

[cluster]
node_timeout = "{node_timeout}s"

[etcd]
endpoints = ["{etcd}:2379"]
allow_plain_text = true
lease = "5s"
"""
AGENT = "[local]\ncores = 1\nmemory = '2GiB'\n"


class Fleet(Clients):
    """Its Spark and yarn commands run at a trusted desk, as an ordinary user."""

    def __init__(self, folder, machines):
        (folder / "shared").mkdir()
        (folder / "shared").chmod(0o1777)
        super().__init__(folder / "shared")
        self.jobs = shutil.copy(JOBS, self.folder)
        self.own_address = {}
        del self.env["SPARK_LOCAL_IP"]
        self.env |= {
            "PYSPARK_PYTHON": PYTHON,
            "HOME": str(self.folder),
            "no_proxy": "*",
            "NO_PROXY": "*",
        }
        self.root = folder
        self.machines = machines
        self.enter = machines["desk"].command(as_user=True)
        self.daemons = {}

    def open(self, node_timeout):
        etcd = self.machines["etcd"].address
        urls = [f"--{side}-client-urls=http://{etcd}:2379" for side in ("listen", "advertise")]
        self.launch("etcd", "etcd", f"--data-dir={self.root}/etcd", *urls)
        # One is known by its address, and one by its name.
        for name, listen, address in [
            ("m1", "::", self.machines["m1"].address),
            ("m2", "0.0.0.0", "m2"),
        ]:
            config = MANAGER.format(
                listen=listen, address=address, node_timeout=node_timeout, etcd=etcd
            )
            (self.root / f"{name}.toml").write_text(config)
            self.start(name)
            self.await_output(name, "ready")
        token = self.heddle("join-token").strip()
        for name in NODES:
            (self.root / f"{name}.toml").write_text(AGENT)
            self.start(name, "--join", "m1", "--token", token)
        self.await_nodes()
        eventually(lambda: len(self.json("status")["managers"]) == 2)
        self.heddle("yarn-conf", self.folder / "conf")

    def launch(self, name, *words):
        with open(self.root / f"{name}.log", "a") as log:
            self.daemons[name] = subprocess.Popen(
                self.machines[name].command(*words), env=self.env, stdout=log, stderr=log
            )

    def start(self, name, *flags):
        role = "agent" if name in NODES else "manager"
        place = ["--dir", self.root / name, "--config", self.root / f"{name}.toml"]
        self.launch(name, os.environ["HEDDLE"], role, *place, *flags)

    def kill(self, name):
        self.daemons[name].kill()
        self.daemons[name].wait()

    def output(self, name):
        return (self.root / f"{name}.log").read_text()

    def await_output(self, name, text):
        eventually(lambda: text in self.output(name) or self.daemons[name].poll() is not None)
        assert text in self.output(name)

    def close(self):
        self.stop_submitters()
        # Agents go first, and stop their tasks. A second signal spares them the grace.
        for name in reversed(self.daemons):
            daemon = self.daemons[name]
            for stop in (signal.SIGCONT, signal.SIGTERM, signal.SIGINT):
                daemon.send_signal(stop)
            with contextlib.suppress(subprocess.TimeoutExpired):
                daemon.wait(timeout=60)
            self.kill(name)
            print(f"--- {name}\n{self.output(name)[-3000:] if name != 'etcd' else ''}")

    def ask(self, name, *arguments, timeout=120):
        """Runs a command of heddle as root, on that machine and against its daemon."""
        command = self.machines[name].command(os.environ["HEDDLE"], *arguments)
        env = self.env | {"HEDDLE_DIR": str(self.root / name)}
        return subprocess.run(command, env=env, text=True, capture_output=True, timeout=timeout)

    def status(self, name):
        """Empty if it does not answer."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            return json.loads(self.ask(name, "status", "--json", timeout=3).stdout or "{}")
        return {}

    def leads(self, name):
        status = self.status(name)
        own = status.get("endpoints", {}).get("agents")
        return status.get("role") == "leader" and self.machines[name].is_named_by(own)

    def leader(self):
        return eventually(lambda: next(filter(self.leads, ("m1", "m2")), None))

    def heddle(self, *arguments):
        done = self.ask(self.leader(), *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def node_states(self):
        return {node["name"]: node["state"] for node in self.json("nodes")}

    def await_nodes(self):
        eventually(lambda: self.node_states() == dict.fromkeys(NODES, "ready"), limit=60)
