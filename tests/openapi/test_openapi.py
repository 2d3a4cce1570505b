"""docs/openapi.yaml against a real manager, through schemathesis."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
import schemathesis
import yaml

TOP = Path(__file__).parents[2]
SPEC = TOP / "docs/openapi.yaml"
CONFIG = """
[local]
cores = 2
memory = "1GiB"
rack = "r1"

[market]
allowance = 10

[[queue]]
path = "default"
budget = 1000
preempt_after = "1ms"
"""
# Many requests that fit the schema are refused for what they say, and a wrong method gives 404.
NOT_CHECKED = "positive_data_acceptance,unsupported_method,allow_header_conformance"


def operations_in(spec):
    return {
        (method.upper(), path): operation["operationId"]
        for path, methods in spec["paths"].items()
        for method, operation in methods.items()
        if method != "parameters"
    }


def closed(spec):
    """Clients must expect new fields, but this release should have none that is not described."""
    for schema in spec["components"]["schemas"].values():
        fields = schema.get("properties", {})
        if schema.get("additionalProperties") is False:  # A request, where null means absent.
            for name in fields.keys() - schema.get("required", []):
                fields[name] = {"anyOf": [fields[name], {"type": "null"}]}
        elif fields:
            schema["additionalProperties"] = False
    return spec


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)


class Site:
    def __init__(self, folder):
        self.folder = folder
        (folder / "config.toml").write_text(CONFIG)
        self.daemons = []
        self.spec = closed(yaml.safe_load(SPEC.read_text()))
        self.schema = schemathesis.openapi.from_dict(self.spec)
        self.called = set()

    def start(self, role, *flags):
        command = [os.environ["HEDDLE"], role, "--dir", self.folder / role, "--any-port", *flags]
        daemon = subprocess.Popen(
            [*command, "--config", self.folder / "config.toml"], stdout=subprocess.PIPE, text=True
        )
        self.daemons.append(daemon)
        ready = daemon.stdout.readline()
        assert ready.startswith("ready")
        return ready

    def open(self):
        self.url = self.start("manager").split()[-1] + "/api/v1"
        self.token = (self.folder / "manager/token").read_text().strip()
        address = self.call("getStatus")["endpoints"]["agents"]
        token = self.call("createToken", {"kind": "join"})["token"]
        self.start("agent", "--join", address, "--token", token, "--name", "n1")

    def stop_latest(self):
        daemon = self.daemons.pop()
        daemon.terminate()
        assert daemon.wait() == 0

    def call(self, name, body=None, token=None, **parameters):
        """The operation must succeed, with an answer that fits its schema."""
        operation = self.schema.find_operation_by_id(name)
        in_path = {key: parameters.pop(key) for key in re.findall(r"{(\w+)}", operation.path)}
        given = {} if body is None else {"body": body}
        case = operation.Case(path_parameters=in_path, query=parameters, **given)
        answer = case.call(self.url, headers={"Authorization": f"Bearer {token or self.token}"})
        assert answer.status_code < 300, answer.text
        operation.validate_response(answer)
        self.called.add(name)
        return json.loads(answer.text) if answer.text.startswith("{") else answer.text

    def submit(self, script, memory="64MiB", **keys):
        group = {"command": ["/bin/sh", "-c", script], "memory": memory}
        return int(self.call("submitJob", {"group": [group], "grace": 0, **keys})["id"])


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path)
    try:
        made.open()
        yield made
    finally:
        while made.daemons:
            made.stop_latest()


def tour_jobs(site):
    failed = site.submit(r"printf 'caf\351'; exit 3", env={"A": "b"}, time_limit="1h")
    assert site.call("getJob", id=failed, wait="true")["failure"]["exit_status"] == 3
    assert site.call("getLogs", id=failed)["chunks"][0]["data"] == {"hex": "636166e9"}

    victim = site.submit("echo; exec sleep 1000", memory="1GiB")
    assert site.call("listLogFiles", id=failed)["attempts"][0]["files"][0]["bytes"] == 4
    site.call("getLogs", id=victim, follow="true")
    site.call("noteCheckpoint", id=victim, serial=1)
    site.call("setPreemptCost", {"cost": 2}, id=victim, serial=1)
    taker = site.submit("exec sleep 1000", memory="1GiB", priority=5)
    eventually(lambda: site.call("getJob", id=taker)["state"] == "running")
    assert site.call("getWhy", id=victim)["notice"]["ground"] == "priority"
    assert site.call("listTasks", id=victim)["tasks"][0]["earlier_attempts"]
    assert site.call("changeJob", {"cpu_shares": 9}, id=victim)["cpu_shares"] == 9
    for listing in ("listJobs", "listJobsBriefly"):
        listed = site.call(listing, all="true")["jobs"]
        assert [int(job["id"]) for job in listed] == [failed, victim, taker]
    assert site.call("searchJobs", state="pending")["total"] == 1
    eventually(lambda: site.call("getSamples", id=taker)["samples"])
    assert site.call("getOverview")["reasons"]
    site.call("listQueues")
    site.call("listNodes")
    assert site.call("listNodeTasks", node="n1")["tasks"][0]["job"] == str(taker)
    assert site.call("getSummary", id=failed)["failures"][0]["exit_status"] == 3
    assert site.call("cancelMatchingJobs", {}, state="pending")["jobs"][0]["id"] == str(victim)
    for job in (victim, taker):
        site.call("cancelJob", {"now": True}, id=job)
        site.call("getJob", id=job, wait="true")


def tour_attachment(site):
    reader = {"group": [{"command": ["/bin/cat"], "memory": "64MiB"}]}
    fed = int(site.call("submitJob", reader, input="true")["id"])
    eventually(lambda: site.call("sendInput", {"data": "aGk="}, id=fed)["progress"])
    site.call("sendInput", {"offset": 2, "last": True}, id=fed)
    assert site.call("stayAttached", id=fed)["done"]
    assert site.call("getLogs", id=fed, attached="true")["ended"][0]["input_bytes"] == 2


def tour_yarn(site):
    def post(path, body):
        url = site.url.replace("/api/v1", "/ws/v1/cluster/apps") + path
        return requests.post(url, json=body, headers={"Authorization": f"Bearer {site.token}"})

    application = post("/new-application", None).json()["application-id"]
    master = {"am-container-spec": {"commands": {"command": "true"}}, "max-app-attempts": 1}
    post("", {"application-id": application, "resource": {"memory": 64, "vCores": 1}} | master)
    site.call("cancelJob", {}, id=int(site.call("lookUpYarnId", id=application)["id"]))


def tour_market(site):
    site.call("setRate", {"queue": "default", "rate": 5})
    site.call("addCredit", {"queue": "default", "amount": "0.5"})
    assert site.call("getBudget")["allowance"]
    assert site.call("getLedger", queue="default")["entries"]
    assert site.call("getShares").startswith("default,")
    assert site.call("previewRate", queue="default", rate="7")["rate"] == 7
    assert site.call("getBudgetHistory")["series"]


def tour_the_past(site):
    assert site.call("getAudit")["entries"]
    assert site.call("getUsage", by="day,user,queue")["rows"]
    assert site.call("getRecentUse")["rows"]
    assert site.call("getHistory")["accounts"]
    assert len(site.call("listPastJobs")["jobs"]) == 3
    assert site.call("runWhatIf", {"config": site.call("getConfig")["toml"]})["queues"]


def tour_callers(site):
    made = site.call("createToken", {"ttl": "1h"})
    assert site.call("getCaller", token=made["token"])["token"]["id"] == made["id"]
    site.call("listTokens")
    site.call("revokeToken", {"id": made["id"]})
    site.call("getAuthority")
    assert site.call("rotateAuthority", {"overlap": "1h"})["former"]
    eventually(lambda: not site.call("getAuthority")["nodes_behind"])
    site.call("retireAuthorities", {"force": False})
    session = site.call("redeemSession", {"code": site.call("createSession")["code"]})
    site.call("endSession", token=session["token"])


def tour_administration(site):
    site.call("getHealth")
    site.call("reload")
    site.call("drainNode", {"node": "n1", "deadline": "1h"})
    site.call("resumeNode", {"node": "n1"})
    site.stop_latest()
    assert site.call("removeNode", {"node": "n1"})["node"] is None


def test_file_has_the_routes_of_the_source():
    source = (TOP / "src/api/api.cpp").read_text()
    routes = set(re.findall(r'\{"([A-Z]+)", "/api/v1([^"]+)"', source))
    routes |= {("GET", "/health"), ("POST", "/sessions/redeem")}  # These need no caller.
    assert routes == set(operations_in(yaml.safe_load(SPEC.read_text())))


def test_each_operation_succeeds_with_an_answer_that_fits(site):
    site.schema.validate()
    for tour in (tour_jobs, tour_market, tour_the_past, tour_callers):
        tour(site)
    tour_attachment(site)
    tour_yarn(site)
    tour_administration(site)
    # That one needs a KDC, and so is in tests/spark/kerberos.
    assert site.called | {"logIn"} == set(operations_in(site.spec).values())


def test_generated_requests_get_answers_that_fit(site):
    """With no node, none of the generated commands can run."""
    site.call("getJob", id=site.submit("echo warp"), wait="true")
    site.stop_latest()
    for methods in site.spec["paths"].values():
        for parameter in methods.get("get", {}).get("parameters", []):
            if parameter.get("name") in ("wait", "follow"):  # So no answer would ever come.
                methods["get"]["parameters"].remove(parameter)
    del site.spec["paths"]["/jobs"]["post"]["parameters"]  # Nor to a job's attached client.
    (site.folder / "openapi.json").write_text(json.dumps(site.spec))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"]
    command += ["--url", site.url, "--header", f"Authorization: Bearer {site.token}"]
    command += ["--exclude-checks", NOT_CHECKED, "--generation-deterministic"]
    command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    command += ["--max-examples", os.environ.get("HEDDLE_EXAMPLES", "15"), "--no-shrink"]
    assert subprocess.run([*command, "--request-timeout", "120"], cwd=site.folder).returncode == 0
