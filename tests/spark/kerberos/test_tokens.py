"""The manager's delegation tokens, and its care for those of HDFS."""

import concurrent.futures
import contextlib
import json
import socket
import time

import pytest
from cluster import eventually
from hadoop import HADOOP_HOME, readable_folder
from kdc import ANN, BOB, MANAGER, PROXY, REALM
from token_site import MANAGERS, RefusedError, TokenSite

DEAD = "has expired, was cancelled"


def refused(because):
    return pytest.raises(RefusedError, match=because)


@pytest.fixture(scope="module")
def silent_server():
    """The site lists it among its NameNodes."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)
        yield listener


def address_of(listener):
    return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture(scope="module")
def site(secure_hdfs, silent_server):
    kerberos = {"token_keep_time": "4s", "token_services": [address_of(silent_server)]}
    with (
        readable_folder() as folder,
        contextlib.closing(TokenSite(folder, secure_hdfs, **kerberos)) as started,
    ):
        started.open()
        yield started


def await_cancel(site, token):
    eventually(lambda: site.hdfs_says(token) == "cancelled")


def await_a_later_cancel(site):
    """By then, the manager has dealt with all applications that have ended so far."""
    token = site.hdfs_token()
    site.call(ANN, "kill", site.submit(token))
    await_cancel(site, token)


def test_a_delegation_token_stands_for_its_owner_alone(site):
    token = site.call(ANN, "yarn-token", f"{BOB}@{REALM}")
    application = site.submit(login=token)
    assert site.call(token, "owner", application) == ANN
    with refused("AccessControlException"):
        site.call(site.call(BOB, "yarn-token", ""), "kill", application)
    site.call(token, "kill", application)

    for action in (("yarn-token", ANN), ("renew", token), ("cancel", token)):
        with refused("only with a Kerberos login"):
            site.call(token, *action)
    with refused(f"'{ANN}' may not renew"):
        site.call(ANN, "renew", token)
    with refused(f"'{BOB}' may not cancel"):
        site.call(BOB, "cancel", site.call(ANN, "yarn-token", ""))
    assert int(site.call(BOB, "renew", token)) / 1000 > time.time() + 23 * 3600
    site.call(BOB, "cancel", token)
    with refused(DEAD):
        site.call(token, "yarn-look")


def test_a_proxy_user_gets_a_token_in_anothers_name(site):
    token = site.call(f"{site.logins[PROXY]}={ANN}", "yarn-token", PROXY)
    application = site.submit(login=token)
    assert site.call(ANN, "owner", application) == ANN
    site.call(token, "kill", application)
    site.call(PROXY, "cancel", token)


def test_a_token_that_cannot_be_renewed_rejects_its_application(site):
    with refused("'HDFS_DELEGATION_TOKEN' token for 'ha-hdfs:ns' cannot be renewed.*renewer"):
        site.submit(site.hdfs_token(renewer=BOB))
    cancelled = site.hdfs_token()
    site.call(ANN, "cancel", cancelled)
    with refused("cannot be renewed.*InvalidToken.*get a new token"):
        site.submit(cancelled)
    with socket.create_server(("127.0.0.1", 0)) as unlisted:
        with refused("token_services"):
            site.submit(site.call(ANN, "readdress", site.hdfs_token(), address_of(unlisted)))
        unlisted.setblocking(False)
        with pytest.raises(BlockingIOError):
            unlisted.accept()


def test_a_silent_name_node_holds_up_only_its_submission(site, silent_server):
    token = site.call(ANN, "readdress", site.hdfs_token(), address_of(silent_server))
    with concurrent.futures.ThreadPoolExecutor() as threads:
        submission = threads.submit(site.submit, token)
        with silent_server.accept()[0]:
            assert site.heddle("run", "--", "echo", "meanwhile") == "meanwhile\n"
            assert not submission.done()
            silent_server.close()
        with refused("cannot be renewed"):
            submission.result()


def test_a_token_is_cancelled_after_its_last_application_if_that_was_asked_for(site):
    shared, spared, unrenewable = site.hdfs_token(), site.hdfs_token(), site.hdfs_token(renewer="")
    own = site.call(ANN, "yarn-token", MANAGER)
    ended = [site.submit(shared, unrenewable), site.submit(spared, cancels=False)]
    last = site.submit(shared, own)
    for application in ended:
        site.call(ANN, "kill", application)
    await_a_later_cancel(site)
    assert "cancelled" not in map(site.hdfs_says, (shared, spared, unrenewable))
    site.call(own, "kill", last)
    await_cancel(site, shared)
    with refused(DEAD):
        site.call(own, "yarn-look")


def test_a_job_outlives_its_tokens_renewal_period_and_a_fail_over(site):
    token = site.hdfs_token()
    kept, cancelled = (site.call(ANN, "yarn-token", ANN) for _ in range(2))
    site.call(ANN, "cancel", cancelled)
    go = site.folder / "go"
    hadoop = f"HADOOP_CONF_DIR={site.conf} HADOOP_OPTS={site.hdfs.kdc.java_option} {HADOOP_HOME}"
    command = f"until [ -e {go} ]; do sleep 0.1; done; "
    command += f"for try in 1 2 3; do {hadoop}/bin/hadoop fs -mkdir /tmp/outlived && break; done"
    application = site.submit(token, command=command)

    site.fail_over()
    assert site.call(kept, "owner", application) == ANN
    with refused(DEAD):
        site.call(cancelled, "yarn-look")
    # The new leader renews at once, and so has had to again by the time that this one expires.
    await_a_later_cancel(site)
    unrenewed = site.hdfs_token(renewer="")
    eventually(lambda: time.sleep(1) or site.hdfs_says(unrenewed) == "expired")
    go.touch()
    site.run(site.leader(), "wait", application)
    made = json.loads(site.hdfs.call("GET", "/tmp/outlived", "GETFILESTATUS"))
    assert made["FileStatus"]["owner"] == ANN

    # Its logs still wait, and do so through a restart of all managers.
    for name in MANAGERS:
        site.kill(name)
    for name in MANAGERS:
        site.start(name)
    site.call(ANN, "renew", kept)
    eventually(lambda: "ready" in site.heddle("nodes"))
    await_a_later_cancel(site)
    assert site.hdfs_says(token) != "cancelled"
    site.logs.unlink()
    await_cancel(site, token)

    told = [site.log(name) for name in (*MANAGERS, "agent")]
    told += [site.heddle("audit", "--json"), site.heddle("show", application, "--json")]
    for secret in (token, kept):
        assert not any(secret in text for text in told)
