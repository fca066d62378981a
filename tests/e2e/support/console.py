"""Uses the console in the system's Chromium as a person does: by the words on it."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support import clients
from support.server import PATIENCE_S, REPOSITORY

AXE = REPOSITORY / "node_modules" / "axe-core" / "axe.min.js"


def fill(scope, fields):
    for label, value in fields.items():
        control = scope.get_by_label(label, exact=True).last
        if isinstance(value, bool):
            control.set_checked(value)
        elif isinstance(value, dict):
            control.set_input_files(value)
        elif control.evaluate("control => control.tagName") == "SELECT":
            control.select_option(label=value)
        else:
            control.fill(str(value))


class Console:
    def __init__(self, server, page):
        self.server = server
        self.page = page
        self.main = page.get_by_role("main")
        self.dialogs = page.get_by_role("dialog")
        self.dialog = self.dialogs.last
        self.toast = page.locator(".toast")

        # Exceptions, what the content security policy had to block, and any alert().
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        page.on("console", self._note)

    def _note(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def visit(self, path=""):
        self.page.goto(f"{self.server.endpoint}/#/{path}")
        return self

    def try_key(self, key, secret):
        fill(self.page, {"Access key id": key, "Secret access key": secret})
        self.click("Sign in")

    def sign_in(self, key=clients.ACCESS_KEY, secret=clients.SECRET_KEY):
        self.visit().try_key(key, secret)
        self.expect_page("Overview")
        return self

    def expect_page(self, title):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(title)

    def click(self, button):
        """In the topmost dialog, if one is open."""
        scope = self.dialog if self.dialogs.count() else self.page
        scope.get_by_role("button", name=button, exact=True).click()

    def go(self, section, *links):
        """By the menu, then by links."""
        self.page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
        self.expect_page({"Workers": "Worker groups"}.get(section, section))
        self.follow(*links)

    def follow(self, *links):
        for link in links:
            self.main.get_by_role("link", name=link, exact=True).first.click()

    def open(self, button, fields=None, rows=()):
        """Opens a form and fills it in. Each of `rows` is a noun, as in "Add tag", with its fields."""
        before = self.dialogs.count()
        self.click(button)
        expect(self.dialogs).to_have_count(before + 1)
        fill(self.dialog, fields or {})
        for noun, row in rows:
            self.click(f"Add {noun}")
            fill(self.dialog.get_by_role("group", name=noun).last, row)

    def send(self):
        self.dialog.locator("form footer button").last.click()

    def do(self, button, fields=None, rows=()):
        """Opens a form, fills it in and sends it, which must succeed."""
        self.open(button, fields, rows)
        form = self.dialog.locator("form").element_handle()
        self.send()
        self.page.wait_for_function(
            "form => !form.isConnected || form.querySelector('footer .bad')", arg=form
        )
        assert not form.evaluate("form => form.isConnected"), form.inner_text()

    def panel(self, title):
        return self.main.get_by_role("region", name=title, exact=True)

    def rows(self, of):
        return self.page.get_by_role("group", name=f"Table of {of}").locator("tbody tr")

    def settle(self):
        expect(self.page.locator(".loading")).to_have_count(0)

    def serious_findings(self):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        violations = self.page.evaluate(
            "async () => (await axe.run({resultTypes: ['violations']})).violations"
        )
        return [
            f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:3]
        ]


expect.set_options(timeout=PATIENCE_S * 1000)

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def browser():
    """Each file that imports this gets a fixture of its own, and a process can run only one Playwright."""
    path = shutil.which("chromium")
    assert path, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def new_console(browser):
    """new_console(server, **options) gives a Console in a browser profile of its own, not signed in yet."""
    consoles = []

    def create(server, **options):
        defaults = {"viewport": {"width": 1280, "height": 860}, "locale": "en-GB"}
        context = browser.new_context(**defaults | options)
        context.set_default_timeout(PATIENCE_S * 1000)
        consoles.append(Console(server, context.new_page()))
        return consoles[-1]

    yield create
    for console in consoles:
        console.page.context.close()
    assert [fault for console in consoles for fault in console.faults] == []
