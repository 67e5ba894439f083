"""A report in the system's own Firefox, which Playwright cannot drive. This speaks WebDriver BiDi to it.

with firefox(folder) as page: page.open(path); page.click("button"); ...

As in Chromium, a request or an error in the console fails the test.
"""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from websockets.sync.client import connect

from tests.support.needs import need

PATIENCE = 120


class Page:
    def __init__(self, socket):
        self.socket, self.numbers, self.faults = socket, count(1), []
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent"]
        self.send("session.subscribe", events=events, contexts=[self.context])

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            event = message["params"]
            if event.get("level") == "error":
                self.faults.append(event["text"])
            elif "request" in event and not event["request"]["url"].startswith(("file:", "data:")):
                self.faults.append(event["request"]["url"])
        assert message["type"] == "success", message
        return message["result"]

    def evaluate(self, function):
        """The JSON value of a function that takes no arguments."""
        expression = f"(async () => JSON.stringify(await ({function})() ?? null))()"
        target = {"context": self.context}
        outcome = self.send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return json.loads(outcome["result"]["value"])

    def wait_for(self, selector, present=True):
        lacking = f"Boolean(document.querySelector({json.dumps(selector)})) !== {json.dumps(present)}"
        self.evaluate(f"async () => {{ while ({lacking}) await new Promise(go => setTimeout(go, 30)) }}")

    def open(self, path, width):
        viewport = {"width": width, "height": 900}
        self.send("browsingContext.navigate", context=self.context, url="about:blank", wait="complete")
        self.send("browsingContext.setViewport", context=self.context, viewport=viewport)
        self.send("browsingContext.navigate", context=self.context, url=Path(path).as_uri(), wait="complete")
        self.wait_for("html[data-ready=complete]")

    def click(self, selector):
        x, y = self.evaluate(
            f"""() => {{
                const node = document.querySelector({json.dumps(selector)});
                node.scrollIntoView({{ block: "center" }});
                const box = node.getClientRects()[0];
                return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
            }}"""
        )
        steps = [{"type": "pointerMove", "x": x, "y": y}]
        steps += [{"type": name, "button": 0} for name in ("pointerDown", "pointerUp")]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self.send("input.performActions", context=self.context, actions=[mouse])

    def back(self):
        self.send("browsingContext.traverseHistory", context=self.context, delta=-1)


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need(program, "install Firefox")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            address = next(found[0] for line in process.stdout if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", max_size=None, proxy=None, ping_interval=None) as socket:
                page = Page(socket)
                yield page
                assert not page.faults, page.faults
        finally:
            process.terminate()
