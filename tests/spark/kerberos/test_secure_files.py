"""Resources and logs on a secure HDFS, with their user's tokens. The masters are shell scripts."""

import contextlib

import pytest
from cluster import eventually
from hadoop import HADOOP_HOME
from kdc import ANN, BOB
from rest_client import Bearer, submit
from secure_site import SecureSite
from test_logs import until_file
from yarn_api_client import ResourceManager

# The agent knows WebHDFS for the first name alone.
HOSTS = {"webhdfs": "127.0.0.1", "hadoop": "localhost"}
GIVEN_UP = "`yarn logs` will lack logs of job"


class Site(SecureSite):
    """ANN has a private file."""

    def __init__(self, folder, hdfs, way, stderr):
        self.stderr = stderr
        self.url = hdfs.url.replace("127.0.0.1", HOSTS[way])
        self.top = f"/tmp/{folder.name}"
        hdfs.call("PUT", f"{self.top}/logs", "MKDIRS", "&permission=1777")
        hdfs.write(f"{self.top}/private", b"only for ann\n", permission="600")
        hdfs.call("PUT", f"{self.top}/private", "SETOWNER", f"&owner={ANN}")
        logs = f"[log_aggregation]\nfolder = '{self.url}{self.top}/logs'\n"
        super().__init__(folder, hdfs, config=logs, agent=logs)

    def launch(self, user, token, command="cat file"):
        """Returns the application."""
        file = {
            "resource": f"{self.url}{self.top}/private",
            "timestamp": self.hdfs.status(f"{self.top}/private")["modificationTime"],
        }
        spec = {"local-resources": {"entry": [{"key": "file", "value": file}]}}
        if token:
            spec["credentials"] = {"tokens": {"entry": [{"key": "hdfs", "value": token}]}}
        auth = Bearer(self.heddle("token", "create", "--user", user).strip())
        manager = ResourceManager([self.json("status")["endpoints"]["http"]], 300, auth)
        return submit(manager, command, spec)

    def errors_of(self, application):
        return self.stderr_of("wait", application) + self.stderr_of("logs", application)


@pytest.fixture
def site(folder, secure_hdfs, way):
    with (
        open(folder / "daemons.log", "a") as log,
        contextlib.closing(Site(folder, secure_hdfs, way, log)) as started,
    ):
        yield started


@pytest.mark.parametrize("way", HOSTS)
def test_files_come_and_logs_go_with_the_users_token(site, secure_hdfs, kdc):
    token = secure_hdfs.token_of(ANN)
    application = site.launch(ANN, token, "cat file; stat -c %U:%a container_tokens; env")
    assert "exited with status 0" in site.errors_of(application)
    output = site.heddle("logs", application)
    assert output.startswith(f"only for ann\n{ANN}:600\n")
    assert "HADOOP_TOKEN_FILE_LOCATION=" in output and "KRB5" not in output
    site.await_uploads()
    (file,) = secure_hdfs.listing(site.place_of(application).removeprefix(site.url))
    assert (file["owner"], file["permission"]) == (ANN, "640")

    # The node has ANN's copy by now.
    others = site.errors_of(site.launch(BOB, secure_hdfs.token_of(BOB)))
    assert f"Permission denied: user={BOB}, access=READ" in others
    site.await_uploads()
    shown = site.heddle("show", application, "--json") + output + others + site.log("daemons.log")
    assert token not in shown and GIVEN_UP not in shown

    site.agents[0].terminate()
    site.agents[0].wait()
    site.env |= {"HADOOP_HOME": str(HADOOP_HOME)}
    assert "kinit" in site.stderr_of("logs", application)
    site.env |= kdc.env_of(ANN)
    assert site.heddle("logs", application) == output


@pytest.mark.parametrize("way", HOSTS)
def test_logs_stay_on_their_node_for_want_of_a_token(site, secure_hdfs, kdc, way):
    refusal = {"webhdfs": "no delegation token", "hadoop": "cannot authenticate"}[way]
    assert refusal in site.errors_of(site.launch(ANN, token=None))
    site.await_uploads()
    assert f"{GIVEN_UP} 1" in site.log("daemons.log")

    token = secure_hdfs.token_of(ANN)
    application = site.launch(ANN, token, f"cat file; {until_file(site.folder / 'go')}")
    eventually(lambda: site.json("show", application)["state"] == "running")
    eventually(lambda: site.heddle("logs", application))
    cancel = secure_hdfs.address("/", "CANCELDELEGATIONTOKEN", f"&token={token}")
    assert secure_hdfs.curl(cancel, kdc.env_of(ANN), "-X", "PUT") == ""
    site.tell("go")
    site.errors_of(application)
    site.await_uploads()
    told = site.log("daemons.log")
    assert f"{GIVEN_UP} 2" in told and token not in told
    assert site.heddle("logs", application) == "only for ann\n"
