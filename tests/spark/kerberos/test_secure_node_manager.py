"""A stock NodeManager that logs in by its own keytab, with `privacy` on every connection."""

import contextlib
import shutil

import pytest
from caller import Caller
from hadoop import add_settings
from kdc import ANN, NODE_MANAGER
from node_manager import NodeManager
from secure_site import SecureCluster, add_kerberos_settings


@pytest.fixture
def cluster(folder, kdc):
    kerberos = {"protection": "privacy", "node_manager_principal": "nm/_HOST"}
    made = SecureCluster(folder, kdc, "node_manager_types = ['STOCK']", **kerberos)
    with contextlib.closing(made):
        yield made


@pytest.fixture
def node(cluster, folder, kdc):
    conf = shutil.copytree(folder / "conf", folder / "node/conf")
    add_kerberos_settings(conf, "privacy")
    login = {"principal": NODE_MANAGER, "keytab": kdc.keytab(NODE_MANAGER)}
    add_settings(conf / "yarn-site.xml", {f"yarn.nodemanager.{k}": v for k, v in login.items()})
    with contextlib.closing(NodeManager(conf, kdc.env)) as started:
        started.until(lambda: "nodemanager" in [each["kind"] for each in cluster.json("nodes")])
        yield started


def test_it_runs_what_the_manager_and_a_master_start(cluster, node, folder, kdc):
    told = folder / "told"
    command = f"echo $USER $NM_PORT >>{told}"
    with contextlib.closing(Caller(folder / "conf", kdc)) as caller:
        assert caller.call("submit", ANN, type="STOCK", command=command) == f"ok {ANN}"
        node.until(lambda: cluster.job()["state"] == "failed")  # It never registered.
        assert caller.call("submit", ANN, type="STOCK") == f"ok {ANN}"
        assert caller.call("register", master=True) == "ok default"
        assert caller.call("work", master=True, command=f"{command}; exit 7") == "ok 7"
    assert told.read_text() == f"{ANN} {node.port}\n" * 2
