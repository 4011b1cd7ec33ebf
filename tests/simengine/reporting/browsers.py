"""One way to use a page, in Chromium and in Firefox.

Playwright drives only a Firefox of its own making, so Debian's is driven over WebDriver BiDi. Each browser gives the
same few primitives, with real clicks and keys, and `Page` builds all else on those.
"""

import itertools
import json
import re
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

HELPERS = """
window.frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
window.until = async (holds) => {
  for (const end = Date.now() + 60000; !holds(); await frame()) if (Date.now() > end) throw Error(`never ${holds}`);
};
window.settled = async () => {
  await until(() => history.state?.step && document.querySelector("main[data-view]:not([aria-busy])"));
  await frame();
};
window.$$ = (selector, text = "") =>
  [...document.querySelectorAll(selector)].filter((each) => each.textContent.includes(text));
window.$ = (selector, text) => $$(selector, text)[0];
// Whether the element's middle is on the screen, with nothing over it.
window.middle = (element) =>
  (({ x, y, width, height }) => [x + width / 2, y + height / 2])(element.getClientRects()[0]);
window.seen = (element) => element.checkVisibility() && element.contains(document.elementFromPoint(...middle(element)));
addEventListener("securitypolicyviolation", (event) => console.error(`the policy refused ${event.blockedURI}`));
// The timeline is a canvas, so what it writes is noted on the way, with its place.
const { fillText } = CanvasRenderingContext2D.prototype;
window.written = {};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  written[text] = { x, y };
  fillText.call(this, text, x, y);
};
"""


class Page:
    """`problems` has whatever was written to the console, which includes each request that the policy refused."""

    def __init__(self):
        self.problems, self._visits, self._width = [], itertools.count(), None

    def visit(self, file, address="", width=1280):
        # Has the last page write its address now. Later, Firefox would take that for the end of this navigation.
        self.js("dispatchEvent(new Event('change'))")
        if width != self._width:
            self.resize(width, 800)
        self._width = width
        self.open(f"{file.as_uri()}?{next(self._visits)}#{address.lstrip('#')}")  # a new query, so it loads afresh
        return self.settle()

    def settle(self):
        self.js("settled()")
        return self

    def until(self, condition):
        self.js(f"until(() => {condition})")

    def texts(self, selector, text=""):
        found = self.js(f"$$(...{json.dumps([selector, text])}).map((each) => each.textContent)")
        return [each.replace("\u00a0", " ") for each in found]

    def text(self, selector, text=""):
        return self.texts(selector, text)[0]

    def sees(self, selector, text=""):
        found = self.js(f"$$(...{json.dumps([selector, text])}).map(seen)")
        assert found, f"there is no {selector}"  # or `all` would hold
        return found

    def click(self, selector, text=""):
        self.point(*self.js(f"""(async (element) => {{
            if (!seen(element)) element.scrollIntoView({{ block: "center", inline: "center" }});
            await frame();
            if (!seen(element)) throw Error("it is covered");
            return middle(element);
        }})($(...{json.dumps([selector, text])}))"""))  # fmt: skip
        return self.settle()

    def press(self, *keys):
        for key in keys:
            self.chord(key.split("+") if len(key) > 1 else [key])
        return self.settle()

    def type(self, selector, text):
        self.js(f"""((box) => {{
            box.focus();
            box.value = {json.dumps(text)};
            for (const name of ["input", "change"]) box.dispatchEvent(new Event(name, {{ bubbles: true }}));
        }})($({json.dumps(selector)}))""")
        return self.settle()

    def choose(self, selector, words):
        return self.type(selector, self.js(f"$({json.dumps(f'{selector} option')}, {json.dumps(words)}).value"))

    def back(self):
        self.js("new Promise((done) => (addEventListener('hashchange', () => done(), { once: true }), history.back()))")
        return self.settle()

    def address(self, having=""):
        self.until(f"location.hash.includes({json.dumps(having)})")
        return self.js("location.hash")


class Chromium(Page):
    def __init__(self, page):
        super().__init__()
        page.add_init_script(HELPERS)
        page.on("console", lambda message: self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("request", lambda request: request.is_navigation_request() or self.problems.append(request.url))
        self.open, self.js, self.point = page.goto, page.evaluate, page.mouse.click
        self.chord = lambda keys: page.keyboard.press("+".join(keys))
        self.resize = lambda width, height: page.set_viewport_size({"width": width, "height": height})


class Firefox(Page):
    KEYS = {"Enter": "\ue006", "Control": "\ue009", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}

    def __init__(self, socket):
        super().__init__()
        self._socket, self._ids = socket, itertools.count()
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._call("script.addPreloadScript", functionDeclaration=f"() => {{{HELPERS}}}")
        self._tab = {"context": self._call("browsingContext.create", type="tab")["context"]}

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv())).get("id") != number:
            self.problems.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self._call("browsingContext.navigate", url=url, wait="complete", **self._tab)

    def js(self, expression):
        as_json = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        reply = self._call("script.evaluate", expression=as_json, target=self._tab, awaitPromise=True)
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return json.loads(reply["result"]["value"])

    def resize(self, width, height):
        self._call("browsingContext.setViewport", viewport={"width": width, "height": height}, **self._tab)

    def point(self, x, y):
        press = [{"type": name, "button": 0} for name in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *press])

    def chord(self, keys):
        values = [self.KEYS.get(key, key) for key in keys]
        self._perform("key", [{"type": name, "value": value} for name in ("keyDown", "keyUp") for value in values])

    def _perform(self, device, actions):
        self._call("input.performActions", actions=[{"type": device, "id": device, "actions": actions}], **self._tab)


@contextmanager
def chromium(program, folder):
    with sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=program, downloads_path=folder).new_page())


@contextmanager
def firefox(program, folder):
    settings = {"network.dns.disabled": True, "network.proxy.type": 0, "dom.ipc.processPrelaunch.enabled": False}
    (folder / "user.js").write_text("".join(f"user_pref({json.dumps(each)[1:-1]});\n" for each in settings.items()))
    command = [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            process.stderr.close()  # or a full pipe would stop it
            with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


BROWSERS = {"chromium": chromium, "firefox-esr": firefox}  # by their programs, which are Debian's packages too
