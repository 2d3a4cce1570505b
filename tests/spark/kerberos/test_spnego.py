"""Tickets over HTTP, from curl, Hadoop's client, Chromium and `heddle login`."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import pytest
from browser import Browser
from cluster import eventually
from hadoop import HADOOP_HOME, free_ports, readable_folder
from kdc import ANN, BOB, EVE, MANAGER, PROXY, REALM
from rest_client import NOWHERE, PREFIX
from secure_site import USERS, SecureCluster, kerberos_table

NEGOTIATE = ["--negotiate", "-u", ":"]
RULES = [r"RULE:[2:$1](ann)s/.*/nobody/", r"RULE:[1:$1@$0]([a-z]*@HEDDLE\.TEST)s/@.*//"]
VOID = "open_rest = true\ntrusted_networks = ['127.0.0.0/8']\n"


@dataclass
class Answer:
    status: int
    headers: dict
    text: str
    trace: str

    @property
    def json(self):
        return json.loads(self.text)


class Site:
    """Two managers in etcd. Each has an HTTPS address, and a rest_port in plain HTTP."""

    def __init__(self, folder, kdc):
        self.folder = folder
        self.kdc = kdc
        self.env = os.environ | kdc.env | {"no_proxy": "*", "XDG_CONFIG_HOME": str(folder)}
        self.env.pop("HEDDLE_DIR", None)
        self.tickets = {}
        self.daemons = []

    def start(self, config=""):
        port, peers = free_ports(2)
        etcd = ["etcd", f"--data-dir={self.folder}/etcd"]
        etcd += [f"--{way}-client-urls=http://127.0.0.1:{port}" for way in ("listen", "advertise")]
        etcd.append(f"--listen-peer-urls=http://127.0.0.1:{peers}")
        self.daemons.append(subprocess.Popen(etcd, stderr=subprocess.DEVNULL))
        (self.folder / "config.toml").write_text(
            f"[etcd]\nendpoints = ['127.0.0.1:{port}']\n[yarn]\nrest_port = 1\n{VOID}{USERS}"
            + kerberos_table(self.kdc, auth_to_local=RULES)
            + config
        )
        for name in ("leader", "standby"):
            command = [os.environ["HEDDLE"], "manager", "--any-port", "--dir", self.folder / name]
            command += ["--config", self.folder / "config.toml"]
            daemon = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
            self.daemons.append(daemon)
            assert daemon.stdout.readline().startswith("ready")
        authority = self.heddle("authority", "--dir", self.folder / "leader").stdout
        (self.folder / "authority.pem").write_text(authority)

    def close(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()

    def url(self, service="https", name="leader"):
        port = int((self.folder / name / f"{service}.port").read_text())
        return f"{'https' if service == 'https' else 'http'}://localhost:{port}"

    def env_of(self, principal):
        if principal and principal not in self.tickets:
            self.tickets[principal] = self.kdc.env_of(principal)
        return self.env | self.tickets.get(principal, {})

    def heddle(self, *arguments, principal=None, under=()):
        command = [*under, os.environ["HEDDLE"], *arguments]
        return subprocess.run(command, env=self.env_of(principal), text=True, capture_output=True)

    def curl(self, principal, url, *flags, body=None):
        command = ["curl", "-sv", "--cacert", self.folder / "authority.pem", url, *flags]
        command += ["-w", "\n\n%{http_code} %{header_json}", *(NEGOTIATE if principal else [])]
        if body is not None:
            command += ["--json", json.dumps(body)]
        done = subprocess.run(command, env=self.env_of(principal), text=True, capture_output=True)
        text, _, facts = done.stdout.rpartition("\n\n")
        status, headers = facts.split(" ", 1)
        return Answer(int(status), json.loads(headers), text, done.stderr)

    def who(self, principal, *flags, query="", url=None):
        """The user whom the REST API takes the caller for, or the status of its refusal."""
        answer = self.curl(principal, f"{url or self.url()}{PREFIX}/userinfo{query}", *flags)
        return answer.json["requestedUser"] if answer.status == 200 else answer.status


def submit(curl, principal, url, command="exec sleep 600", query="", **more):
    apps = f"{url}{PREFIX}/apps"
    application = curl(principal, f"{apps}/new-application{query}", body={}).json["application-id"]
    body = {
        "application-id": application,
        "am-container-spec": {"commands": {"command": command}},
        "resource": {"memory": 512, "vCores": 1},
    }
    answer = curl(principal, apps + query, body=body | more)
    assert answer.status == 202, answer.text
    return application


@pytest.fixture(scope="module")
def site(kdc):
    with readable_folder() as folder, contextlib.closing(Site(folder, kdc)) as made:
        made.start()
        yield made


@pytest.mark.parametrize("name", ["leader", "standby"])
@pytest.mark.parametrize("service", ["https", "http", "rest"])
def test_only_a_ticket_names_the_caller(site, service, name):
    url = site.url(service, name)
    assert site.who(ANN, url=url) == ANN
    assert site.who(ANN, url=url, query=f"?user.name={BOB}") == ANN
    for path in ("/info", f"/apps?user.name={ANN}"):
        for method in ("GET", "OPTIONS"):
            refusal = site.curl(None, url + PREFIX + path, "-X", method)
            assert (refusal.status, refusal.headers["www-authenticate"]) == (401, ["Negotiate"])
            assert "kinit" in refusal.text
    assert site.who(None, "-H", f"X-Hadoop-Delegation-Token: {ANN}", url=url) == 403


def test_the_rules_and_the_accounts_decide_who_a_principal_is(site):
    assert site.who("ann/desk") == ANN
    for principal, words in [
        ("bob/desk", "auth_to_local"),
        ("stranger", "has no account"),
        ("root", "root"),
    ]:
        refusal = site.curl(principal, site.url() + "/api/v1/caller")
        assert refusal.status == 403 and words in refusal.text, refusal.text


def test_the_cookie_stands_in_for_the_ticket_where_it_was_given(site):
    def cookie_from(url):
        answer = site.curl(ANN, f"{url}{PREFIX}/apps/new-application", "-X", "OPTIONS")
        assert answer.status == 200
        return answer.headers["set-cookie"][0].split(";")[0]

    plain, secure = cookie_from(site.url("rest")), cookie_from(site.url())
    assert site.who(None, "-b", plain, url=site.url("rest")) == ANN
    assert site.who(None, "-b", secure) == ANN
    assert site.who(None, "-b", plain) == 401
    assert site.who(None, "-b", secure.replace(ANN, BOB)) == 401
    assert site.curl(None, site.url() + "/api/v1/caller", "-b", secure).status == 401
    assert site.curl(None, site.url() + "//api/v1/caller", "-b", secure).status == 404


def test_a_proxy_user_acts_for_those_on_its_list(site):
    assert site.who(PROXY, query=f"?doAs={ANN}") == ANN
    assert site.who(PROXY, query=f"?doas={BOB}") == 403
    assert site.who(EVE, query=f"?doAs={ANN}") == 403
    assert site.curl(PROXY, f"{site.url()}/api/v1/tokens?doAs={ANN}", body={}).status == 400

    url = site.url("rest", "standby")
    application = submit(site.curl, PROXY, url, query=f"?doAs={ANN}", **NOWHERE)
    app = f"{url}{PREFIX}/apps/{application}"
    assert site.curl(ANN, app).json["app"]["user"] == ANN
    assert PROXY in site.heddle("audit", "--dir", site.folder / "leader").stdout
    pages = f"{site.url()}/proxy/{application}/"
    assert [site.curl(who, pages).status for who in (None, BOB)] == [401, 403]
    assert "has no web pages now" in site.curl(ANN, pages).text
    kill = {"body": {"state": "KILLED"}}
    assert site.curl(BOB, app + "/state", "-X", "PUT", **kill).status == 403
    assert site.curl(ANN, app + "/state", "-X", "PUT", **kill).status in (200, 202)


@pytest.mark.parametrize("name", ["leader", "standby"])
def test_a_delegation_token_is_got_shown_renewed_and_cancelled(site, name):
    url = site.url("https", name)
    tokens = f"{url}{PREFIX}/delegation-token"
    made = site.curl(ANN, tokens, body={"renewer": f"{BOB}@{REALM}"}).json
    assert (made["owner"], made["renewer"]) == (f"{ANN}@{REALM}", BOB)
    assert made["max-validity"] - made["expiration-time"] == 6 * 24 * 3600 * 1000
    shown = ["-H", f"X-Hadoop-Delegation-Token: {made['token']}"]
    named = ["-H", f"Hadoop-YARN-RM-Delegation-Token: {made['token']}"]
    older = ["-H", f"Hadoop-YARN-Auth-Delegation-Token: {made['token']}"]
    assert [site.who(None, *flags, url=url) for flags in (shown, older, named)] == [ANN, ANN, 401]

    # It gets no other token, of Hadoop's or of heddle's, and does not renew itself.
    paths = [tokens, f"{tokens}/expiration", f"{url}/api/v1/tokens", f"{url}//api/v1/tokens"]
    answers = [site.curl(None, path, *shown, *named, body={}) for path in paths]
    assert [answer.status for answer in answers] == [403, 403, 401, 404]

    assert "Hadoop-YARN-RM-Delegation-Token" in site.curl(BOB, f"{tokens}/expiration", body={}).text
    assert site.curl(ANN, f"{tokens}/expiration", *named, body={}).status == 403
    renewed = site.curl(BOB, f"{tokens}/expiration", *named, body={}).json
    assert renewed["expiration-time"] > made["expiration-time"]
    assert site.curl(EVE, tokens, *named, "-X", "DELETE").status == 403
    assert site.curl(ANN, tokens, *named, "-X", "DELETE").status == 200
    assert site.who(None, *shown, url=url) == 403

    anothers = site.curl(PROXY, f"{tokens}?doAs={ANN}", body={}).json
    assert site.who(None, "-H", f"X-Hadoop-Delegation-Token: {anothers['token']}", url=url) == ANN


@pytest.mark.parametrize("name", ["leader", "standby"])
def test_yarn_conf_names_the_principal_and_what_is_missing(site, name, tmp_path):
    done = site.heddle("yarn-conf", tmp_path, "--dir", site.folder / name)
    assert "core-site.xml" in done.stderr
    assert f"<value>{MANAGER}</value>" in (tmp_path / "yarn-site.xml").read_text()


def test_a_bad_ticket_gets_its_cause_and_remedy(site):
    def refusal_of(header):
        answer = site.curl(None, site.url() + "/api/v1/caller", "-H", header)
        assert answer.status in (400, 403), answer.text
        return answer.json["error"]

    sent = site.curl(ANN, site.url() + "/api/v1/caller")
    assert sent.json["user"] == ANN
    header = re.search("Authorization: Negotiate .*", sent.trace)[0]
    assert "sent before" in refusal_of(header)["cause"]
    assert "base64" in refusal_of("Authorization: Negotiate ?")["cause"]
    assert "kinit" in refusal_of("Authorization: Negotiate TlRMTVNTUAAB")["remedy"]

    site.kdc.keytab("HTTP/elsewhere", "rm/localhost")
    for url, service in [("http://elsewhere", "HTTP"), ("http://localhost", "rm")]:
        there = ["--connect-to", "::" + site.url("rest").removeprefix("http://")]
        flags = [*there, "-H", "Host: localhost", "--service-name", service]
        wrong = site.curl(ANN, f"{url}{PREFIX}/info", *flags)
        assert wrong.status == 403 and "another principal" in wrong.text, wrong.text


def test_an_unreadable_keytab_stops_new_logins_until_it_is_back(site):
    keytab = site.kdc.manager_keytab
    keytab.rename(keytab.with_suffix(".away"))
    try:
        answer = site.curl(ANN, site.url() + "/api/v1/caller")
    finally:
        keytab.with_suffix(".away").rename(keytab)
    assert answer.status == 503 and "the keytab is unreadable" in answer.text
    assert site.who(ANN) == ANN


def test_a_login_that_hangs_gets_an_answer_and_holds_up_nothing_else(site):
    keytab = site.kdc.manager_keytab
    kept, pipe = keytab.with_suffix(".away"), keytab.with_suffix(".pipe")
    site.env_of(ANN)
    os.mkfifo(pipe, 0o600)  # Opening it waits for a writer, as a mount that is down would.
    keytab.rename(kept)
    os.link(pipe, keytab)
    try:
        with ThreadPoolExecutor() as pool:
            login = pool.submit(site.curl, ANN, site.url() + "/api/v1/caller")
            while not login.done():
                assert site.heddle("jobs", "--dir", site.folder / "leader").returncode == 0
                wait([login], timeout=1)
    finally:
        kept.rename(keytab)
        os.close(os.open(pipe, os.O_RDWR))
    assert login.result().status == 503 and "has not answered in time" in login.result().text
    assert site.who(ANN) == ANN


def test_links_to_pages_are_https_where_the_manager_has_a_name(kdc):
    host = socket.gethostname().lower()
    with readable_folder() as folder, contextlib.closing(Site(folder, kdc)) as site:
        site.start(f"\n[manager]\nlisten = '127.0.0.1'\naddress = '{host}'\n")
        application = submit(site.curl, ANN, site.url(), **NOWHERE)
        link = site.curl(ANN, f"{site.url()}{PREFIX}/apps/{application}").json["app"]["trackingUrl"]
        assert link == f"{site.url().replace('localhost', host)}/proxy/{application}/"
        assert "has no web pages now" in site.curl(ANN, link, "--connect-to", "::127.0.0.1:").text


def test_a_ticket_works_while_the_kdc_is_down(site):
    assert site.who(ANN) == ANN
    site.kdc.stop()
    try:
        assert site.who(ANN) == ANN
    finally:
        site.kdc.start()


@pytest.mark.parametrize("name", ["leader", "standby"])
def test_login_trades_a_ticket_for_a_token_that_ends_with_it(site, name):
    login = ["login", site.url(name=name), "--kerberos", "--json"]
    assert "there is no Kerberos ticket" in site.heddle(*login).stderr
    done = site.heddle(*login, principal=BOB)
    assert done.returncode == 0, done.stderr
    caller = json.loads(done.stdout)
    assert caller["user"] == BOB
    assert time.time() + 9 * 3600 < caller["token"]["expires_at"] < time.time() + 11 * 3600
    assert caller["token"]["id"] in site.heddle("token", "list").stdout
    assert site.heddle("logout").returncode == 0

    wanted = site.curl(BOB, site.url(name=name) + "/api/v1/tokens", body={"ttl": "never"}).json
    assert abs(wanted["expires_at"] - caller["token"]["expires_at"]) < 60


def test_login_says_when_time_is_the_trouble(site):
    def complaint_at(offset):
        login = ["login", site.url(), "--kerberos"]
        return site.heddle(*login, principal=ANN, under=["faketime", "-f", offset]).stderr

    assert site.who(ANN) == ANN  # So the KDC, which would notice first, is not asked again.
    assert re.search("the clocks differ.*NTP", complaint_at("+10m"), re.DOTALL)
    assert re.search("ticket has expired.*run kinit", complaint_at("+11h"), re.DOTALL)


def test_a_browser_signs_in_and_other_sites_cannot_use_its_ticket(site, tmp_path):
    def count_tokens():
        return len(site.curl(EVE, site.url() + "/api/v1/tokens").json["tokens"])

    with contextlib.closing(Browser(tmp_path, site.env_of(EVE))) as browser:
        browser.open(site.url() + "/ui/")
        browser.await_text("Sign in with Kerberos")
        browser.value_of("document.querySelector('main > form button').click()")
        browser.await_text("Overview")
        browser.await_text(EVE)

        application = submit(site.curl, EVE, site.url(), **NOWHERE)
        state = f"{site.url()}{PREFIX}/apps/{application}/state"
        browser.open(state)
        browser.await_text("ACCEPTED")

        # Another port is another origin, and is sent the same cookie.
        browser.open(site.url("rest") + "/cluster")
        browser.await_text("This is heddle")
        audit = site.heddle("audit", "--dir", site.folder / "leader").stdout
        how = "{method: 'POST', mode: 'no-cors', credentials: 'include', body: '{}'}"
        for path in ("/api/v1/tokens", "/api/v1/jobs/2/cancel"):
            script = f"fetch('{site.url()}{path}', {how}).then(answer => answer.type)"
            assert browser.value_of(script) == "opaque"
    assert count_tokens() == 0
    assert site.heddle("audit", "--dir", site.folder / "leader").stdout == audit


def test_yarn_logs_reads_by_ticket_and_a_reload_shuts_a_user_out(site, kdc):
    def logs_for(principal):
        arguments = ["logs", "-applicationId", application, "-am", "1", "-log_files", "stdout"]
        command = [HADOOP_HOME / "bin/yarn", *arguments]
        env = cluster.env | kdc.env_of(principal)
        return subprocess.run(command, env=env, text=True, capture_output=True)

    with readable_folder() as folder, contextlib.closing(SecureCluster(folder, kdc)) as cluster:
        endpoints = cluster.json("status")["endpoints"]
        url = endpoints["http"].replace("127.0.0.1", "localhost")
        script = "echo said-$((6 * 7)) ><LOG_DIR>/stdout; exec sleep 600"
        application = submit(site.curl, ANN, url, script)
        master = application.replace("application", "container") + "_01_000001"
        path = f"/ws/v1/node/containers/{master}/logs/stdout"
        eventually(lambda: "said-42" in site.curl(ANN, url + path).text)
        for server in (url, "http://" + endpoints["yarn"].replace("127.0.0.1", "localhost")):
            claim = f"{server}{path}?user.name={ANN}"
            assert [site.curl(who, claim).status for who in (None, BOB, ANN)] == [401, 403, 200]
        # The last is the YARN port, whose cookie may be overheard.
        cookie = site.curl(ANN, claim, "-X", "OPTIONS").headers["set-cookie"][0].split(";")[0]
        assert site.curl(None, claim, "-b", cookie).status == 200
        assert site.who(None, "-b", cookie, url=url) == 401
        done = logs_for(ANN)
        assert "said-42" in done.stdout, done.stderr

        with open(folder / "config.toml", "a") as config:
            config.write(f"service_acls.client.blocked = ['{ANN}']\n")
        cluster.heddle("reload")
        status, output = cluster.yarn("application", "-list", env=kdc.env_of(ANN))
        assert status != 0 and "service_acls" in output, output
