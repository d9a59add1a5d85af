"""The real command in a process of its own, and someone who uses its page in Chromium."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ctrl_c import heed_ctrl_c
from tests.missing import skip_or_fail_in_ci

expect.set_options(timeout=60_000)


@contextmanager
def studio(fork_server, folder, *flags, program=("-m", "storyloom"), impatient=False):
    """Yields its address. With None for `fork_server`, it starts in a new interpreter."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [*program, "studio", folder.name, f"--port={port}", *flags, "--device=cpu"]
    if fork_server:
        process = fork_server.start(arguments, cwd=folder.parent, capture=["stdout"])
    else:
        process = subprocess.Popen(
            [sys.executable, *arguments],
            cwd=folder.parent,
            stdout=subprocess.PIPE,
            text=True,
            preexec_fn=heed_ctrl_c,
        )
    with process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
            process.send_signal(signal.SIGINT)
            assert process.stdout.readline().startswith("Closing")
            if impatient:
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        skip_or_fail_in_ci("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--disable-quic"],
            chromium_sandbox=os.geteuid() != 0,
        )


class Tab:
    def __init__(self, browser, address, width=1200):
        self.page, self.elsewhere = browser.new_page(viewport={"width": width, "height": 900}), []
        self.page.set_default_timeout(60_000)
        # A pattern, since a function would bring each of the page's many requests through Python.
        self.page.route(re.compile(f"^(?!{re.escape(address)})"), self._refuse)
        self.page.goto(address)

    def _refuse(self, route):
        self.elsewhere.append(route.request.url)
        route.abort()

    def open(self, name):
        self.page.get_by_role("tab", name=name).click()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def box(self, label):
        return self.page.get_by_role("textbox", name=re.compile(f"^{label}"))

    def tick(self, label):
        self.page.locator("label:visible").filter(has_text=label).first.click()

    def choose(self, label, option):
        self.page.locator(f"input[aria-label='{label}']:visible").click()
        self.page.get_by_role("option", name=option).first.click()

    def sees(self, where, text):
        expect(self.page.locator(f"#{where}")).to_contain_text(text)

    def waits_until(self, condition):
        for _ in range(600):
            if condition():
                return
            self.page.wait_for_timeout(100)
        pytest.fail("waited a minute")

    def pictures(self, where):
        return self.page.locator(f"#{where} .thumbnail-item img")
