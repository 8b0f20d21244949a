"""Drive the local pages in Chromium, as a person would."""

import contextlib
import os
import shutil
import threading

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

from petri.web.server import listen

DESKTOP, PHONE = (1280, 900), (360, 740)
FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def start_chromium():
    browser, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # As root it does not start otherwise.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    def __init__(self, driver):
        self.driver = driver

    def js(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def wait(self, condition):
        return WebDriverWait(self.driver, 120, poll_frequency=0.03).until(lambda _: condition())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.js("document.querySelector(arguments[0]).textContent", selector)

    def count(self, selector):
        return self.js("document.querySelectorAll(arguments[0]).length", selector)

    def wait_for_text(self, selector, part):
        self.wait(lambda: part in self.text(selector))

    def data(self):
        return self.js("{...document.body.dataset}")

    def settled(self, after=None):
        """Wait until no agent is to move, in a later position than `after`. Returns who is waited for."""

        def ready():
            data = self.data()
            return data.get("revision") not in (None, after) and data["waiting"] != "agent" and data["waiting"]

        return self.wait(ready)

    @contextlib.contextmanager
    def changing(self):
        before = self.data()["revision"]
        yield
        self.settled(before)

    def marked(self):
        """The actions that are highlighted on the board."""
        return set(self.js("[...document.querySelectorAll('.target')].map((each) => +each.dataset.action)"))

    def press(self, *keys):
        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def button(self, label):
        self.driver.find_element("xpath", f"//button[text()='{label}']").click()

    def point(self, at, *, click=False, kind="mouse"):
        """At a point of the picture."""
        onto_screen = "new DOMPoint(...arguments[0]).matrixTransform(document.querySelector('svg').getScreenCTM())"
        point = self.js(
            f"(document.querySelector('svg').scrollIntoView({{block: 'nearest'}}), {onto_screen})", list(at)
        )
        actions = ActionBuilder(self.driver, mouse=PointerInput(kind, kind), duration=0)
        actions.pointer_action.move_to_location(round(point["x"]), round(point["y"]))
        if click:
            actions.pointer_action.click()
        actions.perform()


@contextlib.contextmanager
def opened(driver, app, size=DESKTOP):
    """Serve an application and open it. Afterwards the console must be empty, and nothing fetched from elsewhere."""
    server = listen(app, 0)
    thread = threading.Thread(target=server.serve_forever, args=(0.05,))
    thread.start()
    address, page = f"http://127.0.0.1:{server.port}/", Page(driver)
    try:
        metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        driver.get(address)
        page.wait(page.data)
        yield page
        assert page.js("document.documentElement.scrollWidth") <= size[0]
        assert all(
            url.startswith(address) for url in page.js("performance.getEntriesByType('resource').map(e => e.name)")
        )
        assert driver.get_log("browser") == []
    finally:
        driver.get("about:blank")
        driver.get_log("browser")
        server.shutdown()
        thread.join()
