"""`heddle doctor` on a manager's Kerberos."""

import json
import os
import socket
import subprocess

import pytest
from kdc import REALM
from secure_site import kerberos_table


@pytest.fixture
def doctor(kdc, tmp_path):
    def faults(env=None, under=(), **keys):
        (tmp_path / "config.toml").write_text(kerberos_table(kdc, **keys))
        command = [os.environ["HEDDLE"], "doctor", "--json", "--dir", tmp_path]
        done = subprocess.run(
            [*under, *command, "--config", tmp_path / "config.toml"],
            env=os.environ | kdc.env | (env or {}),
            text=True,
            stdout=subprocess.PIPE,
        )
        checks = json.loads(done.stdout)["kerberos"]
        found = {check["name"]: check["detail"] for check in checks if not check["ok"]}
        assert done.returncode == (1 if found else 0)
        assert found or {"kdc", "clock", "key", "http key"} <= {check["name"] for check in checks}
        return found

    return faults


def test_a_good_set_up_has_no_fault(doctor):
    assert doctor(principal=f"rm/_HOST@{REALM}") == {}


def test_faults_of_the_keytab(doctor, kdc):
    assert "the keytab is unreadable" in doctor(keytab="/nowhere/rm.keytab")["keytab"]
    assert "not a keytab" in doctor(keytab=str(kdc.config))["keytab"]
    assert "has no key for 'yarn/localhost@" in doctor(principal="yarn/_HOST")["principal"]

    keytab = kdc.keytab("stale/localhost")
    keytab.chmod(0o644)
    kdc.admin("cpw", "-randkey", "stale/localhost")
    faults = doctor(principal="stale/localhost", keytab=str(keytab), auth_to_local="RULE:[1:$1]")
    assert "chmod 0400" in faults["keytab"]
    assert "no rule says" in faults["auth_to_local"]
    assert "no HTTP/ principal" in faults["http key"]
    assert "the KDC has another key" in faults["key"]


def test_a_clock_that_is_off(doctor):
    faults = doctor(under=["faketime", "-f", "+10m"])
    assert list(faults) == ["clock"] and "behind this one; set both by NTP" in faults["clock"]


def test_a_silent_kdc_is_given_up_on(doctor, kdc, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = kdc.config.read_text().replace(f":{kdc.port}", f":{silent.getsockname()[1]}")
        (tmp_path / "krb5.conf").write_text(config)
        faults = doctor({"KRB5_CONFIG": str(tmp_path / "krb5.conf")})
    assert list(faults) == ["kdc"] and "no KDC has answered" in faults["kdc"]
