"""The ResourceManager REST API, through the real yarn-api-client."""

import base64
import contextlib
import getpass
import json
import time
import xml.etree.ElementTree as xml

import pytest
from cluster import QUICK_JVM, eventually
from conftest import readable_folder
from hadoop import HADOOP_HOME, LOG_SETTINGS
from node_manager import NodeManager
from rest_client import NOWHERE, PREFIX, Daemon, app_once, ids_in, refusal, submission, submit
from yarn_api_client import ResourceManager, hadoop_conf
from yarn_api_client.errors import APIError

CONFIG = """
[local]
cores = 4
memory = "8GiB"
labels = ["ssd"]
resources = { gpu = 2 }

[[queue]]
path = "default"
default_priority = 2
cpu = "reserved"

[[queue]]
path = "research"
weight = 3

[[queue]]
path = "research.ml"
max = { memory = "4GiB" }
user_max = { memory = "1536MiB" }
max_running_jobs = 7

[[queue]]
path = "research.etl"
"""
ON_DEMAND = """
[local]
cores = 4
memory = "8GiB"

[[queue]]
path = "default"

[[queue]]
path = "users"
parent = true
max_jobs = 20
user_max = "50%"

[queue.template]
user_limit_factor = 0.75
min_user_share = "25%"
user_max_jobs = 1
max_task = { memory = "1GiB" }
default_lifetime = "30m"
max_lifetime = "1h"
allowed_labels = ["nowhere", "far"]
default_labels = ["far"]

[[placement]]
queue = "%specified"

[[placement]]
queue = "users.%job_name"
create = true
"""
MASTER = "org.apache.hadoop.yarn.applications.distributedshell.ApplicationMaster"
ENDS = ("Submitted", "Completed", "Failed", "Killed")


@pytest.fixture(scope="module")
def daemon():
    with readable_folder() as made, contextlib.closing(Daemon(made, "up", CONFIG)) as started:
        started.heddle("yarn-conf", made / "conf")
        (made / "conf/log4j.properties").write_text(LOG_SETTINGS)
        yield started


@pytest.fixture
def manager(daemon):
    """Each test finds the cluster idle."""
    client = daemon.client()
    yield client
    for application in ids_in(client.cluster_applications(states=["ACCEPTED", "RUNNING"])):
        client.cluster_application_kill(application)
    eventually(lambda: not ids_in(client.cluster_applications(states=["ACCEPTED", "RUNNING"])))


def metrics_of(manager):
    return manager.cluster_metrics().data["clusterMetrics"]


def named(name):
    return {"application-name": name}


def entries(pairs):
    return {"entry": [{"key": key, "value": value} for key, value in pairs.items()]}


def local_resource(path):
    facts = path.stat()
    return {
        "resource": path.as_uri(),
        "type": "FILE",
        "visibility": "APPLICATION",
        "size": facts.st_size,
        "timestamp": facts.st_mtime_ns // 10**6,
    }


def test_client_finds_the_manager_from_yarn_site(daemon, monkeypatch):
    monkeypatch.setattr(hadoop_conf, "CONF_DIR", str(daemon.folder / "conf"))
    info = ResourceManager(auth=daemon.auth).cluster_information().data["clusterInfo"]
    assert (info["state"], info["haState"]) == ("STARTED", "ACTIVE")
    assert info["id"] == info["startedOn"] <= time.time() * 1000
    assert info["resourceManagerVersion"] in daemon.heddle("--version")
    assert daemon.call("GET", "").json()["clusterInfo"] == info
    assert daemon.call("GET", "/userinfo").json()["requestedUser"] == getpass.getuser()


def test_distributed_shell_runs_from_a_body_like_the_one_in_hadoops_manual(daemon, manager, folder):
    script = f"touch {folder}/began; until [ -e {folder}/go ]; do sleep 0.1; done".encode()
    (folder / "the commands").write_bytes(len(script).to_bytes(2, "big") + script)  # For readUTF.
    jar = next(HADOOP_HOME.glob("lib/*distributedshell*.jar"))
    command = (
        f"{{{{JAVA_HOME}}}}/bin/java {QUICK_JVM} -Xmx128m {MASTER} --container_memory 600 "
        "--container_vcores 1 --num_containers 1 --priority 0 "
        "1><LOG_DIR>/stdout 2><LOG_DIR>/stderr"
    )
    files = {"AppMaster.jar": jar, "shellCommands": folder / "the commands"}
    classpath = f"./*<CPS>{{{{HADOOP_CONF_DIR}}}}<CPS>{HADOOP_HOME}/lib/*"
    spec = {
        "local-resources": entries({name: local_resource(path) for name, path in files.items()}),
        "environment": entries({"CLASSPATH": classpath}),
        "application-acls": entries({"VIEW_APP": "user3, group3"}),
        "service-data": None,
    }
    more = {
        "application-name": "test",
        "application-type": "YARN",
        "unmanaged-AM": False,
        "keep-containers-across-application-attempts": False,
        "attempt-failures-validity-interval": 3600000,
        "log-aggregation-context": {"log-include-pattern": "file1"},
        "am-black-listing-requests": {"am-black-listing-enabled": True},
    }
    before = metrics_of(manager)
    application = submit(manager, command, spec, **more)

    app = app_once(manager, application, state="RUNNING", runningContainers=2)
    assert (app["allocatedMB"], app["allocatedVCores"]) == (1112, 2)
    assert app["trackingUI"] == "ApplicationMaster"
    assert metrics_of(manager)["appsRunning"] == 1
    (folder / "go").touch()
    app = app_once(manager, application, state="FINISHED", finalStatus="SUCCEEDED")
    assert (folder / "began").exists()
    assert (app["progress"], app["allocatedMB"]) == (100, -1)
    assert app["elapsedTime"] == app["finishedTime"] - app["startedTime"]
    assert 0 < app["memorySeconds"] <= 1112 * app["elapsedTime"] / 1000 + 1
    assert metrics_of(manager)["appsCompleted"] == before["appsCompleted"] + 1


def test_master_gets_its_environment_and_credentials(daemon, manager):
    token = b"\x02id\x02pw\x04KIND\x07service"
    credentials = {
        "tokens": entries({"t": base64.urlsafe_b64encode(token).decode().rstrip("=")}),
        "secrets": entries({"s": base64.b64encode(b"hush").decode()}),
    }
    spec = {"environment": {"entry": {"key": "CODE", "value": 7}}, "credentials": credentials}
    # The master's own token lies between the two, and its bytes are no UTF-8.
    command = (
        "LC_ALL=C grep -aq 'KIND.service.*hush' <(tr -d '\\n' <$HADOOP_TOKEN_FILE_LOCATION) "
        "&& exit $CODE"
    )
    body = submission(manager, command, spec, resource={"memory": "512", "vCores": "1"})
    for _ in ("first", "repeat"):
        answer = daemon.call("POST", "/apps", json=body)
        assert answer.status_code == 202
        assert answer.headers["Location"] == f"{daemon.url}{PREFIX}/apps/{body['application-id']}"
    app = app_once(manager, body["application-id"], state="FAILED", finalStatus="FAILED")
    assert "status 7" in app["diagnostics"]
    assert (app["priority"], app["queue"], app["applicationType"]) == (2, "default", "YARN")


def test_priority_queue_and_state_change(daemon, manager):
    before = metrics_of(manager)
    stubborn = f"trap '' TERM; touch {daemon.folder}/deaf; exec sleep 600"
    application = submit(manager, stubborn, **{"application-tags": {"tag": "heddle.grace=5m"}})
    eventually((daemon.folder / "deaf").exists)
    assert manager.cluster_change_application_priority(application, 5).data == {"priority": 5}
    assert manager.cluster_change_application_priority(application, 999).data == {"priority": 100}
    assert manager.cluster_get_application_priority(application).data == {"priority": 100}
    moved = manager.cluster_change_application_queue(application, "root.research.etl")
    assert moved.data == manager.cluster_get_application_queue(application).data
    assert moved.data == {"queue": "research.etl"}
    job = next(j for j in json.loads(daemon.heddle("jobs", "--json")) if j["application_id"])
    assert (job["priority"], job["queue"]) == (100, "research.etl")
    with pytest.raises(APIError, match="400.*no queue 'nosuch'"):
        manager.cluster_change_application_queue(application, "nosuch")

    path = f"/apps/{application}/state"
    assert refusal(daemon.call("PUT", path, json={"state": "FINISHED"}))[0] == 400
    assert daemon.call("PUT", path, json={"state": "ACCEPTED"}).status_code == 200
    under_way = daemon.call("PUT", path, json={"state": "KILLED"})
    assert (under_way.status_code, under_way.json()) == (202, {"state": "ACCEPTED"})
    assert under_way.headers["Location"] == daemon.url + PREFIX + path
    daemon.heddle("cancel", "--now", job["id"])
    app_once(manager, application, state="KILLED", finalStatus="KILLED")
    assert manager.cluster_application_state(application).data == {"state": "KILLED"}
    assert daemon.call("PUT", path, json={"state": "KILLED"}).status_code == 200
    after = metrics_of(manager)
    assert [after[f"apps{end}"] - before[f"apps{end}"] for end in ENDS] == [1, 0, 0, 1]


def test_lifetime_is_read_and_set(manager):
    application = submit(manager, **NOWHERE)
    unlimited = {"type": "LIFETIME", "expiryTime": "UNLIMITED", "remainingTimeInSeconds": -1}
    timeouts = manager.cluster_application_timeouts(application).data
    assert timeouts == {"timeouts": {"timeout": [unlimited]}}
    update = manager.cluster_update_application_timeout
    timeout = update(application, "LIFETIME", "2099-01-31T12:00:00.000+0100").data["timeout"]
    assert timeout["expiryTime"] == "2099-01-31T11:00:00.000+0000"
    read = manager.cluster_application_timeout(application, "LIFETIME").data["timeout"]
    assert 0 < read["remainingTimeInSeconds"] <= timeout["remainingTimeInSeconds"]
    with pytest.raises(APIError, match="400.*has passed"):
        update(application, "LIFETIME", "2001-01-31T12:00:00.000+0100")


def test_changes_are_audited(daemon, manager):
    application = submit(manager, **{"max-app-attempts": 2})
    app_once(manager, application, runningContainers=1)
    attempts = manager.cluster_application_attempts(application).data["appAttempts"]
    container = attempts["appAttempt"][0]["containerId"]
    manager.cluster_change_application_priority(application, 5)
    with pytest.raises(APIError):
        manager.cluster_change_application_queue(application, "nosuch")
    expiry = {"timeout": {"type": "LIFETIME", "expiryTime": "2035-01-01T00:00:00.000+0000"}}
    assert daemon.call("PUT", f"/apps/{application}/timeout", json=expiry).ok
    manager.cluster_container_signal(container, "FORCEFUL_SHUTDOWN")
    manager.cluster_application_kill(application)

    submitted, *rest = json.loads(daemon.heddle("audit", "--json", "--limit", "5"))
    assert submitted["new"]["application_id"] == application
    assert {entry["via"] for entry in (submitted, *rest)} == {"yarn_rest"}
    assert [(entry["action"], entry["old"], entry["new"]) for entry in rest] == [
        ("job.set", {"priority": "2"}, {"priority": "5"}),
        ("job.set", {}, {"expires_at": "2035-01-01T00:00:00.000Z"}),
        ("job.signal", {}, {"container": container, "signal": "forceful_shutdown"}),
        ("job.cancel", {}, {"cancelling": "with_grace"}),
    ]


def test_attempts_and_containers_are_listed_and_signalled(daemon, manager):
    application = submit(manager, "echo hello; exec sleep 600", **{"max-app-attempts": 2})
    app = app_once(manager, application, runningContainers=1)

    def attempts():
        return manager.cluster_application_attempts(application).data["appAttempts"]["appAttempt"]

    (first,) = attempts()
    assert (first["id"], first["nodeId"]) == (1, app["masterNodeId"])
    assert first["logsLink"] == app["amContainerLogs"]
    eventually(lambda: "hello" in manager.session.get(first["logsLink"] + "/stdout").text)
    attempt, container = first["appAttemptId"], first["containerId"]
    told = manager.cluster_application_attempt_info(application, attempt).data
    assert (told["amContainerId"], told["appAttemptState"]) == (container, "LAUNCHED")
    listed = manager.cluster_application_attempt_containers(application, attempt).data
    assert [(c["containerId"], c["allocatedMB"]) for c in listed["container"]] == [(container, 512)]

    manager.cluster_container_signal(container, "FORCEFUL_SHUTDOWN")
    eventually(lambda: len(attempts()) == 2)
    ended = manager.cluster_application_attempt_container_info(application, attempt, container)
    assert ended.data["containerState"] == "COMPLETE"
    with pytest.raises(APIError, match="404"):
        manager.cluster_application_attempt_info(application, 3)


def test_nodes_metrics_and_queues_agree(daemon, manager):
    gpu = {"resourceInformation": [{"name": "yarn.io/gpu", "value": 1}]}
    size = {"memory": 1024, "vCores": 2, "resourceInformations": gpu}
    app = app_once(manager, submit(manager, resource=size), runningContainers=1)
    waiting = submit(manager, queue="research.ml", **NOWHERE)
    assert "nowhere" in app_once(manager, waiting, state="ACCEPTED")["diagnostics"]
    assert (app["clusterUsagePercentage"], app["queueUsagePercentage"]) == (12.5, 50)

    (node,) = manager.cluster_nodes(states=["RUNNING"]).data["nodes"]["node"]
    wanted = {"usedMemoryMB": 1024, "availMemoryMB": 7168, "usedVirtualCores": 2}
    wanted |= {"numContainers": 1, "rack": "/default-rack", "nodeLabels": ["ssd"]}
    assert wanted.items() <= node.items()
    assert wanted.items() <= manager.cluster_node(node["id"]).data["node"].items()
    free = node["availableResource"]["resourceInformations"]["resourceInformation"]
    assert {each["name"]: each["value"] for each in free}["yarn.io/gpu"] == 1
    assert daemon.call("GET", "/nodes?states=lost,unhealthy").json() == {"nodes": {}}

    wanted = {"totalMB": 8192, "allocatedMB": 1024, "availableMB": 7168, "appsPending": 2}
    wanted |= {"totalVirtualCores": 4, "allocatedVirtualCores": 2, "activeNodes": 1}
    wanted |= {"containersAllocated": 1, "containersPending": 1, "totalNodes": 1}
    wanted |= {"pendingMB": 512}  # No node could give it, which is when a cluster should grow.
    assert wanted.items() <= metrics_of(manager).items()

    assert manager.cluster_scheduler().data["scheduler"]["schedulerInfo"]["capacity"] == 100
    default = manager.cluster_scheduler_queue("default")
    assert (default["capacity"], default["usedCapacity"], default["numContainers"]) == (25, 50, 1)
    assert [user["username"] for user in default["users"]["user"]] == [getpass.getuser()]
    partition = manager.cluster_queue_partition(default, "")
    assert partition["absoluteUsedCapacity"] == 12.5
    assert not manager.cluster_scheduler_queue_availability(partition, 10)
    wanted = {"userLimit": 100, "userLimitFactor": -1, "maxApplications": 2**31 - 1}
    wanted |= {"maxApplicationLifetime": -1, "creationMethod": "static", "nodeLabels": ["*"]}
    assert wanted.items() <= default.items()
    wanted = {"capacity": 50, "absoluteCapacity": 37.5, "absoluteMaxCapacity": 50}
    wanted |= {"userLimitFactor": 0.5, "numPendingApplications": 1, "maxParallelApps": 7}
    assert wanted.items() <= manager.cluster_scheduler_queue("ml").items()
    assert manager.cluster_scheduler_queue("research")["numApplications"] == 1

    label = {"name": "ssd", "exclusivity": False}
    for path in ("/get-node-labels", f"/nodes/{node['id'].replace(':', '%3A')}/get-labels"):
        assert daemon.call("GET", path).json() == {"nodeLabelInfo": [label]}
    by_node = daemon.call("GET", "/get-node-to-labels").json()["nodeToLabels"]
    assert by_node == entries({node["id"]: {"nodeLabelInfo": [label]}})
    (mapping,) = daemon.call("GET", "/label-mappings").json()["labelsToNodes"]["entry"]
    assert mapping == {"key": label, "value": {"nodes": [node["id"]]}}


def test_fair_shape(folder):
    config = CONFIG + "min = { memory = '5GiB' }\n[yarn]\nrest_scheduler = 'fair'\n"
    with contextlib.closing(Daemon(folder, "up", config)) as daemon:
        manager = daemon.client()
        app_once(manager, submit(manager), runningContainers=1)
        info = manager.cluster_scheduler().data["scheduler"]["schedulerInfo"]
    assert info["type"] == "fairScheduler"
    top = {queue["queueName"]: queue for queue in info["rootQueue"]["childQueues"]["queue"]}
    queues = top | {q["queueName"]: q for q in top["root.research"]["childQueues"]["queue"]}
    steady = {name: queue["steadyFairResources"]["memory"] for name, queue in queues.items()}
    assert [steady[f"root.{name}"] for name in ("default", "research.ml", "research.etl")] == [
        2048,
        1024,
        5120,
    ]
    default, ml = queues["root.default"], queues["root.research.ml"]
    assert (default["usedResources"]["memory"], default["numActiveApps"]) == (512, 1)
    assert (ml["maxApps"], ml["maxResources"]["memory"]) == (7, 4096)


def test_made_queue_shows_its_keys_while_it_has_an_application(folder):
    with contextlib.closing(Daemon(folder, "up", ON_DEMAND)) as daemon:
        manager = daemon.client()
        assert manager.cluster_scheduler_queue("users")["queues"] == {"queue": []}
        first = submit(manager, **named("ann"))
        app = app_once(manager, first, queue="users.ann")
        assert app["timeouts"]["timeout"][0]["expiryTime"] != "UNLIMITED"
        too_many = daemon.call("POST", "/apps", json=submission(manager, **named("ann")))
        assert refusal(too_many)[0] == 400 and "user_max_jobs" in refusal(too_many)[1]

        ann = manager.cluster_scheduler_queue("ann")
        wanted = {"creationMethod": "dynamicFlexible", "isAutoCreatedLeafQueue": True}
        wanted |= {"userLimit": 25, "userLimitFactor": 0.75, "numPendingApplications": 1}
        wanted |= {"maxApplications": 20, "maxApplicationsPerUser": 1}
        wanted |= {"maxApplicationLifetime": 3600, "defaultApplicationLifetime": 1800}
        wanted |= {"defaultNodeLabelExpression": "far"}
        wanted |= {"maximumAllocation": {"memory": 1024, "vCores": 4}}
        assert {key: ann[key] for key in wanted} == wanted
        assert set(ann["nodeLabels"]) == {"nowhere", "far"}
        assert ann["users"]["user"][0]["userWeight"] == 1

        manager.cluster_application_kill(first)
        assert manager.cluster_scheduler_queue("ann") is None
        for queue in ("users.ann", "ann", "root.users"):
            assert ids_in(manager.cluster_applications(queue=queue)) == [first]
            assert ids_in(manager.cluster_applications(queue=queue, states=["RUNNING"])) == []


def test_fair_shape_follows_queues_that_come_and_go(folder):
    config = ON_DEMAND + "[yarn]\nrest_scheduler = 'fair'\n"
    with contextlib.closing(Daemon(folder, "up", config)) as daemon:
        manager = daemon.client()

        def steady_shares():
            root = manager.cluster_scheduler().data["scheduler"]["schedulerInfo"]["rootQueue"]
            _, users = root["childQueues"]["queue"]
            made = users["childQueues"]["queue"]
            assert [queue["numPendingApps"] for queue in made] == [1] * len(made)
            return {q["queueName"]: q["steadyFairResources"]["memory"] for q in made}

        first, _ = (submit(manager, **named(name)) for name in ("ann", "bo"))
        assert steady_shares() == {"root.users.ann": 2048, "root.users.bo": 2048}
        manager.cluster_application_kill(first)
        assert steady_shares() == {"root.users.bo": 4096}
        submit(manager, **named("cy"))
        assert steady_shares() == {"root.users.bo": 2048, "root.users.cy": 2048}


def test_stock_node_manager_is_a_node_and_runs_a_submission(folder):
    with contextlib.closing(Daemon(folder, "up", CONFIG)) as daemon:
        manager = daemon.client()
        conf = folder / "hadoop/conf"
        daemon.heddle("yarn-conf", conf)
        application = submit(manager, **{"application-type": "MAPREDUCE"})
        with contextlib.closing(NodeManager(conf)) as stock:
            stock.until(lambda: metrics_of(manager)["containersAllocated"])
            app = app_once(manager, application, runningContainers=1)
            node = manager.cluster_node(app["masterNodeId"]).data["node"]
            assert node["id"].endswith(f":{stock.port}")
            assert node["nodeHTTPAddress"] == app["amHostHttpAddress"]
            assert node["nodeHTTPAddress"].endswith(f":{stock.web_port}")
            assert f":{stock.web_port}/node/containerlogs/" in app["amContainerLogs"]
            wanted = {"usedMemoryMB": 512, "availMemoryMB": 3584, "nodeLabels": ["nodemanager"]}
            assert wanted.items() <= node.items()
            assert {"totalMB": 12288, "activeNodes": 2}.items() <= metrics_of(manager).items()

            manager.cluster_application_kill(application)
            app_once(manager, application, state="KILLED")
            stock.process.terminate()
            eventually(lambda: metrics_of(manager)["lostNodes"])
        (lost,) = daemon.call("GET", "/nodes?states=LOST").json()["nodes"]["node"]
        assert (lost["id"], lost["availMemoryMB"]) == (node["id"], 0)
        assert {"totalMB": 8192, "totalNodes": 2}.items() <= metrics_of(manager).items()


def test_filters(manager):
    def submit_one(name, tags, queue):
        more = {"application-name": name, "application-tags": {"tag": tags}, "queue": queue}
        return submit(manager, **NOWHERE, **more, **{"application-type": "Sieve"})

    def found(**filters):
        return ids_in(manager.cluster_applications(application_types=["SIEVE"], **filters))

    killed = submit_one("a b&c=d+é%", ["Red", "blue"], "research.ml")
    waiting = submit_one("other", ["green"], "default")
    manager.cluster_application_kill(killed)
    app = app_once(manager, killed, state="KILLED", applicationTags="red,blue")

    assert found() == found(user=getpass.getuser()) == [killed, waiting]
    assert found(state="ACCEPTED") == found(limit=1) == found(finished_time_end=0) == [waiting]
    assert found(states=["KILLED", "FAILED"]) == found(final_status="KILLED") == [killed]
    assert found(final_status="KILLED", limit=1) == [killed]
    assert found(name="a b&c=d+é%") == found(application_tags=["RED", "x"]) == [killed]
    assert found(queue="ml") == found(queue="root.research") == [killed]
    assert found(finished_time_begin=app["finishedTime"]) == [killed]
    assert killed in found(
        started_time_begin=app["startedTime"], started_time_end=app["startedTime"]
    )
    assert found(started_time_end=app["startedTime"] - 1) == []
    assert manager.cluster_applications(user="nobody").data == {"apps": {}}
    lean = manager.cluster_applications(de_selects=["timeouts"]).data["apps"]["app"][0]
    assert "timeouts" in app and "timeouts" not in lean
    counts = manager.cluster_application_statistics(["KILLED", "RUNNING"], ["Sieve"]).data
    assert counts["appStatInfo"]["statItem"] == [
        {"state": "RUNNING", "type": "sieve", "count": 0},
        {"state": "KILLED", "type": "sieve", "count": 1},
    ]


def test_list_of_several_pages_has_each_application_once(manager):
    before = metrics_of(manager)
    made = [submit(manager, **NOWHERE, **{"application-type": "many"}) for _ in range(110)]
    for application in made[1::2]:
        manager.cluster_application_kill(application)

    def found(**filters):
        return ids_in(manager.cluster_applications(application_types=["many"], **filters))

    assert found() == made
    assert found(states=["KILLED"], limit=3) == made[1::2][-3:]
    after = metrics_of(manager)
    assert [after[f"apps{end}"] - before[f"apps{end}"] for end in ENDS] == [110, 0, 0, 55]
    assert after["appsPending"] == 55


def test_users_text_stays_text_in_json_and_xml(daemon, manager):
    name = '<b>&amp;"]]>é\uffff'
    more = {"application-name": name, "application-type": "a\x01\r\nb"}
    application = submit(manager, **NOWHERE, **more)
    assert app_once(manager, application, name=name)["applicationType"] == "a\x01\r\nb"

    def as_xml(path):
        answer = daemon.call("GET", path, headers={"Accept": "text/html,application/xml;q=0.9"})
        assert answer.headers["Content-Type"].startswith("application/xml")
        return xml.fromstring(answer.content)

    (app,) = as_xml("/apps?states=ACCEPTED")
    assert app.findtext("name") == name.replace("\uffff", "\ufffd")
    assert app.findtext("applicationType") == "a\ufffd\r\nb"
    assert as_xml(f"/apps/{application}/state").findtext("state") == "ACCEPTED"
    assert as_xml("/apps/%3Cb%3E%FF").findtext("exception") == "BadRequestException"
    info = as_xml("/scheduler").find("schedulerInfo")
    assert list(info.attrib.values()) == ["capacityScheduler"]
    assert len(info.findall(".//queue")) == 4


def test_what_heddle_lacks_is_refused_with_the_reason(daemon, manager):
    for call, *arguments in [
        (manager.cluster_reservations,),
        (manager.cluster_new_reservation,),
        (manager.cluster_submit_reservation, {}),
        (manager.cluster_update_reservation, {}),
        (manager.cluster_delete_reservation, "reservation_1_0001"),
        (manager.cluster_scheduler_conf_mutation,),
        (manager.cluster_modify_scheduler_conf_mutation, {}),
        (manager.cluster_node_update_resource, "localhost:1", {}),
        (manager.scheduler_activities,),
        (manager.application_activities, "application_1_0001"),
    ]:
        with pytest.raises(APIError, match="400.*UnsupportedOperationException.*heddle "):
            call(*arguments)
    with pytest.raises(APIError, match="400.*without Kerberos, heddle has no delegation tokens"):
        manager.cluster_new_delegation_token("me")
