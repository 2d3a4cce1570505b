"""MIT's real KDC on loopback, with a realm, a database and a krb5.conf of its own."""

import itertools
import os
import shutil
import socket
import subprocess

from cluster import eventually
from hadoop import free_ports, is_listening

REALM = "HEDDLE.TEST"
MANAGER = f"rm/localhost@{REALM}"
NODE_MANAGER = f"nm/localhost@{REALM}"
HTTP = f"HTTP/localhost@{REALM}"
# Accounts that every Debian has. The last is a proxy user.
ANN, BOB, EVE, PROXY = "nobody", "games", "mail", "daemon"

CLIENTS = """[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
forwardable = true
default_ccache_name = FILE:{folder}/no-ticket

[realms]
{realm} = {{
    kdc = 127.0.0.1:{port}
}}
"""
SERVER = """[kdcdefaults]
kdc_listen = 127.0.0.1:{port}
kdc_tcp_listen = 127.0.0.1:{port}

[realms]
{realm} = {{
    database_name = {folder}/principals
    key_stash_file = {folder}/stash
    supported_enctypes = aes256-cts-hmac-sha1-96:normal
    max_renewable_life = 7d
}}

[logging]
kdc = FILE:{folder}/kdc.log
"""


class Kdc:
    """A principal is made when it is first named. `env` leads MIT's library and any JVM here."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        (self.port,) = free_ports(1)
        self.config = folder / "krb5.conf"
        for path, text in ((self.config, CLIENTS), (folder / "kdc.conf", SERVER)):
            path.write_text(text.format(realm=REALM, port=self.port, folder=folder))
        self.java_option = f"-Djava.security.krb5.conf={self.config}"
        self.env = {
            "KRB5_CONFIG": str(self.config),
            "KRB5CCNAME": f"FILE:{folder}/no-ticket",
            "JAVA_TOOL_OPTIONS": self.java_option,
        }
        self.own_env = os.environ | self.env | {"KRB5_KDC_PROFILE": str(folder / "kdc.conf")}
        self.serials = itertools.count(1)
        self.principals = set()
        self.run("/usr/sbin/kdb5_util", "create", "-s", "-P", "of no use")
        # _HOST is either, by who expands it.
        hosts = sorted({"localhost", socket.gethostname().lower()})
        self.manager_keytab = self.keytab(*[f"{s}/{h}" for s in ("rm", "HTTP") for h in hosts])
        self.start()

    def run(self, *command):
        done = subprocess.run(command, env=self.own_env, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def admin(self, *words):
        """A command of kadmin's."""
        self.run("/usr/sbin/kadmin.local", *words)

    def start(self):
        self.process = subprocess.Popen(
            ["/usr/sbin/krb5kdc", "-n"], env=self.own_env, stderr=subprocess.DEVNULL
        )
        eventually(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "kdc.log").read_text()

    def stop(self):
        self.process.kill()
        self.process.wait()

    close = stop

    def keytab(self, *principals, owner=None):
        """A new file with their keys, which stay the same. Only its owner can read it."""
        path = self.folder / f"{next(self.serials)}.keytab"
        for principal in {name.removesuffix(f"@{REALM}") for name in principals} - self.principals:
            self.admin("addprinc", "-randkey", "-maxrenewlife", "7d", principal)
            self.principals.add(principal)
        self.admin("ktadd", "-k", path, "-norandkey", *principals)
        if owner:
            shutil.chown(path, owner)
        return path

    def ticket(self, principal, owner=None, lifetime="10h"):
        """A new ticket cache, which only its owner can read."""
        path = self.folder / f"{next(self.serials)}.ticket"
        self.run("kinit", "-c", path, "-l", lifetime, "-kt", self.keytab(principal), principal)
        if owner:
            shutil.chown(path, owner)
        return path

    def env_of(self, principal, **how):
        """The variables of a process that has a new ticket()."""
        return self.env | {"KRB5CCNAME": f"FILE:{self.ticket(principal, **how)}"}
