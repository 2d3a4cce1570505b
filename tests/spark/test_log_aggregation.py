"""Logs that outlive their node, read by the real `yarn logs`. The masters are shell scripts."""

import contextlib
import getpass
import json
import os
import pwd
import subprocess
import urllib.error

import pytest
import requests
from cluster import eventually
from hadoop import HADOOP_HOME, add_settings, run_hadoop
from rest_client import Daemon, submit
from test_logs import CONFIG, WRITE_LOGS, heddle, master_of, until_file

USER = "nobody" if os.geteuid() == 0 else getpass.getuser()
AS_USER = {"user": USER, "group": pwd.getpwnam(USER).pw_gid} if os.geteuid() == 0 else {}


class Site:
    """A manager, and an agent that can be stopped and started."""

    def __init__(self, folder, settings, env=None):
        self.config = folder / "config.toml"
        self.manager = Daemon(folder, "manager", settings)
        self.env = self.manager.env | (env or {})
        self.state = folder / "agent"
        self.log = folder / "agent.log"
        self.manager.heddle("yarn-conf", folder / "conf")
        address = json.loads(self.manager.heddle("status", "--json"))["endpoints"]["agents"]
        self.start_agent("--join", address, "--token", self.manager.heddle("join-token").strip())

    def start_agent(self, *flags):
        command = [os.environ["HEDDLE"], "agent", "--any-port", "--name", "n1", *flags]
        with open(self.log, "a") as log:
            self.agent = subprocess.Popen(
                [*command, "--dir", self.state, "--config", self.config],
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        assert self.agent.stdout.readline().startswith("ready")

    def stop_agent(self):
        self.agent.terminate()
        self.agent.wait()

    def run_as_user(self, script):
        command = [os.environ["HEDDLE"], "submit", "--", "sh", "-c", script]
        job = subprocess.check_output(command, env=self.env, cwd="/", text=True, **AS_USER).strip()
        self.manager.heddle("wait", job)
        return job

    def place_of(self, job):
        return json.loads(heddle(self, "logs", job, "--list", "--json").stdout)[0]["aggregated"]

    def await_uploads(self):
        eventually(lambda: not list(self.state.glob("logs/unsent/*")))

    def close(self):
        self.stop_agent()
        self.manager.close()
        print(self.log.read_text())


def yarn_logs(folder, *flags, **how):
    add_settings(folder / "conf/core-site.xml", {})
    return run_hadoop(folder / "conf", "yarn", "logs", *flags, **how).stdout


def has_logs(text, **contents):
    return all(
        f"LogLength:{len(content)}\nLogContents:\n{content}" in text.partition(f"Type:{name}\n")[2]
        for name, content in contents.items()
    )


def test_yarn_logs_needs_no_config_under_up(folder):
    config = CONFIG + "[yarn]\nopen_rest = true\n[history]\nmax_jobs = 1\nmin_keep = '1s'\n"
    with contextlib.closing(Daemon(folder, "up", config)) as daemon:
        daemon.heddle("yarn-conf", folder / "conf")
        script = f"seq 300000 ><LOG_DIR>/long; {WRITE_LOGS}; {until_file(folder / 'go')}"
        application = submit(daemon.client(), script)
        eventually(lambda: heddle(daemon, "logs", "1", "--file", "gc 1.log").stdout)
        long = "".join(f"{number}\n" for number in range(1, 300001))
        expected = {"stdout": "out\n", "syslog": "1\n2\n3\n", "gc 1.log": "pause\n", "long": long}
        running = yarn_logs(folder, "-applicationId", application)
        assert has_logs(running, **expected), running[-3000:]
        assert "belongs to a running container" in running
        master = yarn_logs(
            folder, "-applicationId", application, "-am", "1", "-log_files", "syslog"
        )
        assert has_logs(master, syslog="1\n2\n3\n"), master

        (folder / "go").touch()
        heddle(daemon, "wait", application)
        eventually(lambda: not list(daemon.state.glob("logs/unsent/*")))
        ended = yarn_logs(folder, "-applicationId", application)
        assert has_logs(ended, **expected), ended[-3000:]
        node = daemon.client().cluster_application(application).data["app"]["masterNodeId"]
        assert f"Container: {master_of(application)} on {node.replace(':', '_')}\n" in ended

        (copy,) = daemon.state.glob(f"logs/yarn/*/*/*/{application}/*")
        assert copy.stat().st_mode & 0o777 == 0o400
        daemon.heddle("run", "--", "true")
        eventually(lambda: not copy.parent.exists())


@pytest.mark.parametrize("way", ["webhdfs", "hadoop_command"])
def test_logs_go_to_hdfs_as_their_user_and_outlive_their_node(hdfs, folder, way):
    ways = {
        "webhdfs": f"{{ '{hdfs.authority}' = '{hdfs.web_url}' }}",
        "hadoop_command": f"['{HADOOP_HOME}/bin/hadoop']",
    }
    top = f"/tmp/logs by {way}"
    config = f"{CONFIG}[yarn]\n{way} = {ways[way]}\n"
    config += f"[log_aggregation]\nfolder = '{hdfs.url}{top}'\nplain_jobs = true\n"
    add_settings(folder / "conf/core-site.xml", hdfs.client_settings)

    def facts(path):
        status = hdfs.status(path)
        return status["owner"], status["permission"]

    with contextlib.closing(Site(folder, config, {"HADOOP_HOME": str(HADOOP_HOME)})) as site:
        job = site.run_as_user("seq 300000; echo warning >&2")
        site.await_uploads()
        place = site.place_of(job)
        inner = place["folder"].removeprefix(hdfs.url)
        assert inner.startswith(f"{top}/{USER}/bucket-logs-tfile/0001/application_")
        assert facts(top) == (getpass.getuser(), "1777")
        assert facts(f"{top}/{USER}") == facts(inner) == (USER, "770")
        assert facts(f"{inner}/n1_0") == (USER, "640")
        with pytest.raises(urllib.error.HTTPError):
            facts(f"{inner}/n1_0.tmp")

        site.stop_agent()
        told = heddle(site, "logs", job, "--tail", "2")
        assert (told.returncode, told.stdout, told.stderr) == (0, "299999\n300000\n", "warning\n")
        if way == "webhdfs":
            told = yarn_logs(folder, "-containerId", place["container_id"], "-appOwner", USER)
            assert has_logs(told, stderr="warning\n") and "\n300000\n" in told, told[-3000:]


def test_folder_that_is_down_loses_no_log_to_a_restart_or_the_budget(folder):
    shared = folder / "mount/logs"
    config = f"{CONFIG}max_total_log_size = '256KiB'\n"
    config += f"[log_aggregation]\nfolder = 'file://{shared}'\nplain_jobs = true\n"
    with contextlib.closing(Site(folder, config)) as site:
        application = submit(site.manager.client(), WRITE_LOGS)
        heddle(site, "wait", application)
        eventually(lambda: "stay here until they can be aggregated" in site.log.read_text())
        jobs = [site.run_as_user("seq 6000") for _ in range(12)]
        site.agent.kill()
        site.agent.wait()
        site.start_agent()
        jobs.append(site.run_as_user("seq 6000"))

        shared.parent.mkdir()
        site.await_uploads()
        eventually(lambda: not (site.state / f"logs/{jobs[0]}").exists())
        facts = (shared / USER).stat()
        assert (facts.st_uid, facts.st_mode & 0o777) == (pwd.getpwnam(USER).pw_uid, 0o700)

        site.stop_agent()
        for job in jobs:
            assert site.manager.heddle("logs", job).split() == [str(n) for n in range(1, 6001)]
        assert site.manager.heddle("logs", application, "--file", "syslog") == "1\n2\n3\n"
        told = yarn_logs(folder, "-applicationId", application)
        assert has_logs(told, stderr="err\n", syslog="1\n2\n3\n"), told


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs two users")
def test_nothing_is_written_into_a_folder_that_another_has_made_for_the_user(folder):
    taken = folder / "shared" / USER
    taken.mkdir(parents=True)
    taken.chmod(0o777)
    config = f"{CONFIG}[log_aggregation]\nfolder = '{taken.parent}'\nplain_jobs = true\n"
    with contextlib.closing(Site(folder, config)) as site:
        site.run_as_user("echo secret")
        eventually(lambda: "belongs to 'uid 0'" in site.log.read_text())
        assert not [path for path in taken.rglob("*") if path.is_file()]


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs two users")
def test_user_whose_uploads_fail_cannot_fill_the_node(folder):
    taken = folder / "shared" / USER
    taken.mkdir(parents=True)
    taken.chmod(0o777)
    config = f"{CONFIG}max_total_log_size = '256KiB'\n"
    config += f"[log_aggregation]\nfolder = '{taken.parent}'\nplain_jobs = true\n"
    with contextlib.closing(Site(folder, config)) as site:
        jobs = [site.run_as_user("seq 6000") for _ in range(12)]
        eventually(lambda: "belongs to 'uid 0'" in site.log.read_text())
        with pytest.raises(subprocess.CalledProcessError):
            for _ in range(12):
                jobs.append(site.run_as_user("seq 6000"))
        told = site.manager.heddle("show", str(int(jobs[-1]) + 1))
        assert "logs that cannot be aggregated" in told and "belongs to 'uid 0'" in told, told
        assert site.manager.heddle("run", "--", "echo", "others run") == "others run\n"

        taken.rename(folder / "moved")
        taken.parent.chmod(0o1777)
        site.await_uploads()
        jobs.append(site.run_as_user("seq 6000"))
        site.stop_agent()
        assert {len(site.manager.heddle("logs", job).split()) for job in jobs} == {6000}


def test_agent_that_is_stopped_first_aggregates_what_it_has(folder):
    config = f"{CONFIG}[log_aggregation]\nfolder = '{folder}/shared'\ninterval = '1h'\n"
    config += "history_url = 'http://history/logs'\n"
    with contextlib.closing(Site(folder, config)) as site:
        application = submit(site.manager.client(), f"{WRITE_LOGS}; exec sleep 600")
        eventually(lambda: heddle(site, "logs", "1", "--file", "gc 1.log").stdout)
        site.stop_agent()
        assert site.manager.heddle("logs", master_of(application)) == "out\n"

        master = master_of(application)
        page = f"{site.manager.url}/node/containerlogs/{master}/{getpass.getuser()}/syslog"
        led = requests.get(page, auth=site.manager.auth, allow_redirects=False).headers["Location"]
        assert led.startswith("http://history/logs/")
        assert led.endswith(f"/{master}/{master}/{getpass.getuser()}/syslog")
