"""HDFS as a secure site has it: Kerberos, block tokens, SASL for data, and HTTPS alone."""

import json
import os
import ssl
import subprocess
import urllib.request

from hadoop import Hdfs, add_settings
from kdc import HTTP, REALM

PRINCIPAL = f"hdfs/localhost@{REALM}"
RENEWAL_S = 20  # A token that is not renewed expires after this long.


def make_certificate(folder):
    """Returns it, and the settings by which a server shows it."""
    certificate, key, store = (folder / name for name in ("https.crt", "https.key", "https.p12"))
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    names = "subjectAltName=DNS:localhost,IP:127.0.0.1"
    pack = "pkcs12 -export -passout pass:unguarded"
    for words in (
        [*new.split(), "-addext", names, "-keyout", key, "-out", certificate],
        [*pack.split(), "-in", certificate, "-inkey", key, "-out", store],
    ):
        subprocess.run(["openssl", *words], check=True, capture_output=True)
    settings = {"location": store, "password": "unguarded", "type": "pkcs12"}
    return certificate, {f"ssl.server.keystore.{name}": value for name, value in settings.items()}


class SecureHdfs(Hdfs):
    """Its superuser is `hdfs`. Its clients and it agree on any level of RPC's protection."""

    def __init__(self, folder, kdc):
        super().__init__(folder)
        self.kdc = kdc
        self.env = kdc.env
        self.web_url = self.web_url.replace("http:", "https:").replace("127.0.0.1", "localhost")
        self.certificate, tls = make_certificate(folder)
        self.trust = ssl.create_default_context(cafile=self.certificate)
        self.superuser = os.environ | kdc.env_of(PRINCIPAL)
        self.cookie = None
        self.client_settings |= {
            "hadoop.security.authentication": "kerberos",
            "hadoop.rpc.protection": "authentication,integrity,privacy",
            "dfs.namenode.kerberos.principal": PRINCIPAL,
            "dfs.data.transfer.protection": "authentication",
        }
        keytab = kdc.keytab(PRINCIPAL, HTTP)
        (folder / "cookie.key").write_text(os.urandom(16).hex())
        own = {
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": HTTP,
            "hadoop.http.authentication.kerberos.keytab": keytab,
            "hadoop.http.authentication.signature.secret.file": folder / "cookie.key",
            "dfs.web.authentication.kerberos.principal": HTTP,
            "dfs.namenode.keytab.file": keytab,
            "dfs.datanode.keytab.file": keytab,
            "dfs.datanode.kerberos.principal": PRINCIPAL,
            "dfs.block.access.token.enable": "true",
            "dfs.http.policy": "HTTPS_ONLY",
            "dfs.namenode.https-address": self.web_url.removeprefix("https://"),
            "dfs.datanode.https.address": "127.0.0.1:0",
            "dfs.namenode.delegation.token.renew-interval": RENEWAL_S * 1000,
        }
        for name in ("core-site.xml", "hdfs-site.xml"):
            add_settings(self.conf / name, self.client_settings | own)
        add_settings(self.conf / "ssl-server.xml", tls)

    def curl(self, url, env, *flags):
        """Logs in by SPNEGO, with the ticket that `env` names."""
        command = ["curl", "-sS", "--noproxy", "*", "--cacert", self.certificate, "--negotiate"]
        command += ["-u", ":", *flags, url]
        return subprocess.run(command, env=os.environ | env, text=True, capture_output=True).stdout

    def token_of(self, user):
        """A delegation token as text, of the kind that Hadoop's clients submit with."""
        kind = f"&renewer=rm&kind=HDFS_DELEGATION_TOKEN&service={self.authority}"
        answer = self.curl(self.address("/", "GETDELEGATIONTOKEN", kind), self.kdc.env_of(user))
        return json.loads(answer)["Token"]["urlString"]

    def address(self, path, operation, more=""):
        return f"{self.web_url}/webhdfs/v1{urllib.request.quote(path)}?op={operation}{more}"

    def send(self, request):
        if not self.cookie:
            jar = self.curl(self.address("/", "GETHOMEDIRECTORY"), self.superuser, "-c", "-")
            self.cookie = jar.partition("\thadoop.auth\t")[2].partition("\n")[0]
        request.add_header("Cookie", f"hadoop.auth={self.cookie}")
        return urllib.request.urlopen(request, context=self.trust)
