"""Headless Chromium, driven over its DevTools pipe."""

import contextlib
import json
import os
import subprocess

from support.tools import tool

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync --remote-debugging-pipe"
)


class Page:
    def __init__(self, process):
        self._process = process
        self._received = b""
        self._session = {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (reply := self._next()):
            self.events.append(reply)
        return reply["result"]

    def open(self, path, address=""):
        self.call("Page.navigate", url="about:blank")
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri() + address)
        while not self.seen("Page.loadEventFired") or self.evaluate("location.protocol") != "file:":
            self.events.append(self._next())
        self.settle()

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def settle(self):
        """Waits until the view that the address names is shown."""
        wait = "new Promise(done => { const look = () => document.readyState != 'complete'"
        wait += " || document.body.ariaBusy"
        wait += " ? setTimeout(look, 10) : done(); setTimeout(look, 50); })"
        self.call("Runtime.evaluate", expression=wait, awaitPromise=True)

    def act(self, script):
        self.evaluate(script)
        self.settle()

    def press(self, key):
        text = "\r" if key == "Enter" else key if len(key) == 1 else ""
        code = {"Enter": 13, "Tab": 9}.get(key, 0)
        for kind in ("keyDown", "keyUp"):
            self.call(
                "Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=code
            )

    def texts(self, selector):
        """Of the elements that are on show."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def click(self, selector, text):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        is_it = f"e.checkVisibility() && e.textContent.endsWith({json.dumps(text)})"
        self.act(f"{found}.find(e => {is_it}).click()")

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def _next(self):
        while b"\0" not in self._received:
            more = self._process.stdout.read(1 << 16)
            assert more, "Chromium has ended"
            self._received += more
        message, _, self._received = self._received.partition(b"\0")
        return json.loads(message)


@contextlib.contextmanager
def browser(profile):
    flags = [*_FLAGS.split(), f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root with its sandbox.
    # The pipe is descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", tool("chromium"), *flags]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
