"""How soon the console is usable in Chromium, from an empty cache, on a server that holds a great deal."""

import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

import depth
import load
import servers
from compare import Case, noting_failure
from results import Row
from servers import Server
from settings import Settings

if TYPE_CHECKING:
    from playwright.sync_api import Page

QUEUES = 10_000
SMALL = f"{depth.DEEP} --bytes 64"


def sign_in(page: "Page", server: Server) -> None:
    variables = servers.environment()
    page.goto(server.endpoint)
    page.get_by_label("Access key id").fill(variables["AWS_ACCESS_KEY_ID"])
    page.get_by_label("Secret access key").fill(variables["AWS_SECRET_ACCESS_KEY"])
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Overview").wait_for()


def time_to_rows(page: "Page", url: str) -> float:
    """Until the frame after a table's first link is in the page."""
    page.goto("about:blank")
    page.goto(url, wait_until="commit")
    page.wait_for_function("() => document.querySelector('tbody a')")
    return float(
        page.evaluate("() => new Promise(done => requestAnimationFrame(() => done(performance.now())))")
    )


def pages(prepare: Callable[[Server], None], paths: dict[str, str]) -> Case:
    def case(settings: Settings) -> list[Row]:
        from playwright.sync_api import sync_playwright  # the other cases run without it

        row = Row("Sluice")
        with (
            noting_failure(row),
            servers.running(servers.sluice(settings), settings) as server,
            sync_playwright() as playwright,
        ):
            prepare(server)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            sign_in(page, server)
            page.context.new_cdp_session(page).send("Network.setCacheDisabled", {"cacheDisabled": True})
            for _ in range(settings.runs):
                row.samples.append(
                    {
                        f"{name} ms": time_to_rows(page, f"{server.endpoint}/#/{path}")
                        for name, path in paths.items()
                    }
                )
        return [row]

    return case


def many_queues(server: Server) -> None:
    load.run(server, f"{SMALL} --queues {QUEUES} --mode fill --messages {QUEUES * 10}")


def deep_queue(server: Server) -> None:
    depth.fill(server, SMALL)


CONSOLE = {
    "console-queues": pages(many_queues, {"overview": "", "sorted list": "queues?sort=-available"}),
    "console-depth": pages(deep_queue, {"overview": "", "messages": "queues/deep"}),
}
