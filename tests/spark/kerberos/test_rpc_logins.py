"""Who may log in to YARN's RPC, and how. The tests share one daemon, and one JVM of Hadoop's."""

import contextlib
import grp
import pwd

import pytest
from caller import Caller
from hadoop import readable_folder
from kdc import ANN, BOB, EVE, MANAGER, PROXY, REALM
from secure_site import SecureCluster, kerberos_table

LEVELS = ["authentication", "integrity", "privacy"]
EVES_GROUP = grp.getgrgid(pwd.getpwnam(EVE).pw_gid).gr_name
ACLS = f"""
[kerberos.service_acls]
client = {{ blocked = {{ groups = ["{EVES_GROUP}"] }} }}
master = {{ allowed = {{ users = ["{ANN}"] }} }}
tracker = {{ blocked = {{ users = ["retired"] }} }}
"""
RULES = ["RULE:[2:$1/$2](nm/127.0.0.1)s/.*/retired/", f"RULE:[1:$1](ann)s/.*/{ANN}/", "DEFAULT"]
PROXY_USERS = f"""system_users = ["{ANN}", "{BOB}", "{EVE}"]
proxy_users = [
  {{ name = "{PROXY}", users = ["{ANN}", "root"], hosts = ["localhost"] }},
  {{ name = "{BOB}", users = ["*"], hosts = ["192.0.2.1"] }},
]
"""


class GuardedCluster(SecureCluster):
    def start(self):
        more = {"protection": LEVELS, "auth_to_local": RULES, "node_manager_principal": "nm/_HOST"}
        self.config = f"[yarn]\n{PROXY_USERS}{kerberos_table(self.kdc, **more)}{ACLS}"
        super().start()


@pytest.fixture(scope="module")
def call(kdc):
    with (
        readable_folder() as folder,
        contextlib.closing(GuardedCluster(folder, kdc)),
        contextlib.closing(Caller(folder / "conf", kdc)) as caller,
    ):
        yield caller.call


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_by_ticket_and_by_each_token(call, level):
    assert call("submit", "ann", level) == f"ok {ANN}"
    assert call("register", level=level, master=True) == "ok default"
    assert call("work", level=level, master=True, command="exit 7") == "ok 7"
    assert call("client", ANN, level) == f"ok {ANN}"


def test_no_ticket_is_refused_even_for_root_on_this_machine(call):
    assert "Client cannot authenticate via:[TOKEN, KERBEROS]" in call("count")


def test_client_that_expects_another_principal_does_not_log_in(call):
    other = {"yarn.resourcemanager.principal": f"other/localhost@{REALM}"}
    assert f"invalid Kerberos principal: {MANAGER}" in call("count", ANN, settings=other)


@pytest.mark.parametrize(
    "principal, words",
    [
        ("root", "'root' is a system account"),
        ("root/admin", "'root' is a system account"),
        ("bin", "added to system_users"),
        ("stranger", "'stranger' has no account"),
        (EVE, f"'{EVE}' is not authorized for YARN's client protocol"),
    ],
)
def test_ticket_alone_does_not_let_everybody_in(call, principal, words):
    assert words in call("count", principal, "privacy")


def test_master_counts_as_its_owner_in_an_acl(call):
    assert call("submit", BOB) == f"ok {BOB}"
    assert f"'{BOB}' is not authorized for YARN's master" in call("register", master=True)


def test_proxy_user_acts_for_its_users_alone_and_from_its_hosts(call):
    assert call("submit", f"{PROXY}/localhost", acts_for=f"ann@{REALM}") == f"ok {ANN}"
    assert f"not allowed to impersonate '{BOB}'" in call("count", PROXY, acts_for=BOB)
    assert "'root' is a system account" in call("count", PROXY, acts_for="root")
    assert "may not act for others from 127.0.0.1" in call("count", BOB, acts_for=ANN)
    assert "add you to proxy_users" in call("count", ANN, acts_for=BOB)


def test_only_the_managers_own_principal_is_an_admin_and_only_for_rmadmin(call):
    assert call("refresh", MANAGER) == "ok refreshed"
    assert "only root and the daemon's own user" in call("refresh", ANN)
    assert "'rm' has no account" in call("count", MANAGER)


def test_node_manager_needs_the_principal_of_the_machine_that_it_calls_from(call):
    assert call("node", "nm/localhost") == "ok NORMAL"
    assert "which is no address of '192.0.2.1'" in call("node", "nm/192.0.2.1")
    assert "is not a NodeManager's principal" in call("node", ANN)
    assert "must log in as itself" in call("node", PROXY, acts_for=f"nm/localhost@{REALM}")
    assert "'retired' is not authorized for YARN's tracker" in call("node", "nm/127.0.0.1")


def test_kdc_that_is_down_stops_only_new_tickets(call, kdc):
    assert call("submit", ANN, "privacy") == f"ok {ANN}"
    kdc.stop()
    try:
        assert "Connection refused" in call("count", ANN)
        assert call("register", level="privacy", master=True) == "ok default"
        assert call("work", level="privacy", master=True, command="true") == "ok 0"
    finally:
        kdc.start()
