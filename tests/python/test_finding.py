"""Which cluster a client goes to, and whom it trusts."""

import contextlib
import os
import socket
from pathlib import Path

import heddle
import pytest
from daemons import PATIENCE, Cluster, Daemon, cli, free_port


def test_order_is_the_commands(
    up: Daemon, cluster: Cluster, monkeypatch: pytest.MonkeyPatch
) -> None:
    def is_remote(client: heddle.Client) -> bool:
        job = client.submit(["true"])
        job.wait(PATIENCE)
        return job.tasks()[0].node == "n1"

    cli("login", cluster.addresses, input=cluster.token)
    assert not is_remote(heddle.Client())
    monkeypatch.setenv("HEDDLE_MANAGER", cluster.addresses)
    assert is_remote(heddle.Client())
    assert not is_remote(heddle.Client(up.folder))
    monkeypatch.delenv("HEDDLE_MANAGER")
    monkeypatch.delenv("HEDDLE_DIR")
    assert is_remote(heddle.Client())


def test_folder_may_have_a_long_path(up: Daemon, folder: Path) -> None:
    (folder / ("x" * 200)).symlink_to(up.folder)
    heddle.Client("x" * 200).submit(["true"]).wait(PATIENCE, check=True)


def test_no_daemon_is_an_error_at_once() -> None:
    with pytest.raises(heddle.Unavailable, match="no daemon is running.*heddle up"):
        heddle.submit(["true"])


def test_dead_and_silent_managers_are_passed_over(cluster: Cluster) -> None:
    dead = f"127.0.0.1:{free_port()}"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        live = cluster.addresses.replace("127.0.0.1", "localhost")
        managers = f"{dead},127.0.0.1:{silent.getsockname()[1]},{live}"
        client = heddle.Client(managers=managers, token=cluster.token)
        client.submit(["true"]).wait(PATIENCE, check=True)
    with pytest.raises(heddle.Unavailable, match=f"{dead}: Connection refused"):
        heddle.Client(managers=dead, token=cluster.token)


def test_token_goes_only_to_its_own_cluster(cluster: Cluster, folder: Path) -> None:
    with contextlib.closing(Daemon(folder / "other", "manager", "")) as other:
        with pytest.raises(heddle.HeddleError, match="the token was not sent") as refusal:
            heddle.Client(managers=other.status()["endpoints"]["https"], token=cluster.token)
        assert refusal.value.code == "unauthenticated"


def test_bad_logins_are_named(
    cluster: Cluster, folder: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    with pytest.raises(heddle.HeddleError, match="cut short"):
        heddle.Client(managers=cluster.addresses, token=cluster.token[:-9])
    with pytest.raises(heddle.HeddleError, match="not a manager's address"):
        heddle.Client(managers="127.0.0.1:port", token=cluster.token)
    monkeypatch.setenv("HEDDLE_MANAGER", cluster.addresses)
    with pytest.raises(heddle.HeddleError, match="no token"):
        heddle.Client()
    saved = folder / "heddle/login.json"
    saved.parent.mkdir()
    saved.write_text("{")
    with pytest.raises(heddle.HeddleError, match="damaged"):
        heddle.Client()
    if os.geteuid() == 0:
        os.chown(saved, 65534, -1)
        with pytest.raises(heddle.HeddleError, match="no token"):
            heddle.Client()
