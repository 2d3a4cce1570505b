"""Debian's Chromium, driven through its DevTools pipe."""

import itertools
import json
import subprocess

from cluster import eventually

FLAGS = [
    "--headless",
    "--window-size=1400,900",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
    "--ignore-certificate-errors",
    "--remote-debugging-pipe",
    "--auth-server-allowlist=localhost",
    "--disable-auth-negotiate-cname-lookup",
]


class Browser:
    """It shows the ticket of `env` to localhost."""

    def __init__(self, profile, env):
        command = ["chromium", *FLAGS, f"--user-data-dir={profile}"]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.numbers = itertools.count(1)
        self.session = {}
        page = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **page)

    def call(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            letters = iter(lambda: self.process.stdout.read(1).strip(b"\0"), b"")
            answer = json.loads(b"".join(letters))
            if answer.get("id") == message["id"]:
                return answer.get("result", {})

    def value_of(self, script):
        done = self.call("Runtime.evaluate", expression=script, awaitPromise=True)
        return done.get("result", {}).get("value")

    def open(self, url):
        self.call("Page.navigate", url=url)

    def await_text(self, text):
        try:
            eventually(lambda: text in (self.value_of("document.body.innerText") or ""), limit=120)
        finally:
            print(self.value_of("document.body.innerText"))  # Shown if the test fails.

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.wait()
