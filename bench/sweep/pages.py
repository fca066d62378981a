"""Every page and tab of the console in Chromium, until it has all that it shows.

The console is loaded already; bench/console.py times that from an empty cache.
"""

import shutil
from typing import TYPE_CHECKING

import console
from settings import BenchError
from sweep import estate
from sweep.meter import Meter

if TYPE_CHECKING:
    from playwright.sync_api import Page

TRIVIAL = "console cluster"
# By how many things each lists at scale 1. Each tab of these is visited too.
PAGES = {
    "cluster": 0,
    "overview": estate.QUEUES,
    "queues": estate.QUEUES,
    "queues/deep": 0,
    "queues/deep.fifo": 0,
    "topics": estate.TOPICS,
    "topics/wide": estate.SUBSCRIBERS,
    "functions": estate.FUNCTIONS,
    "functions/function-0": 0,
    "groups": estate.GROUPS,
    "groups/group-0": 0,
    "alarms": estate.ALARMS,
    "alarms/alarm-0": 0,
    "cost": estate.QUEUES,
    "access": estate.USERS,
    "users/user-0": 0,
    "roles/role-0": 0,
}
COUNT_REQUESTS = """{
  const plain = fetch;
  window.unanswered = 0;
  window.fetch = async (...asked) => {
    unanswered++;
    const response = await plain(...asked);
    const body = response.json().finally(() => unanswered--);
    return Object.assign(response, { json: () => body });
  };
}"""
# What a frame shows asks for its own data only after it is painted, so one calm frame is not enough.
GO = """async path => {
  location.hash = "#/" + path;
  const deadline = performance.now() + 60_000;
  for (let calm = 0; calm < 3; calm = unanswered || document.querySelector(".loading") ? 0 : calm + 1) {
    if (performance.now() > deadline) return "It never finished loading.";
    await new Promise(requestAnimationFrame);
  }
}"""
SHOWN_ITEMS = 5  # a listed thing has a few hundred bytes


def _visit(meter: Meter, page: "Page", path: str, items: int) -> None:
    page.evaluate(GO, "nowhere")
    with meter.step(f"console {path.partition('message=')[0]}", items * SHOWN_ITEMS * meter.estate.scale):
        if fault := page.evaluate(GO, path):
            raise BenchError(f"{path}: {fault}")


def tour(meter: Meter) -> None:
    from playwright.sync_api import sync_playwright  # the other cases run without it

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.add_init_script(COUNT_REQUESTS)
        console.sign_in(page, meter.estate.server)
        sections = page.eval_on_selector_all("nav a", "all => all.map(a => a.hash.slice(2) || 'overview')")
        if missing := set(sections) - set(PAGES):
            raise BenchError(f"The sweep has no case for the pages {', '.join(sorted(missing))}.")
        for path, items in PAGES.items():
            _visit(meter, page, path, items)
            for tab in page.eval_on_selector_all(".tabs a", "all => all.slice(1).map(a => a.hash.slice(2))"):
                _visit(meter, page, tab, items)
        page.evaluate(GO, "queues/deep")
        _visit(meter, page, page.eval_on_selector("tbody a", "a => a.hash.slice(2)"), 0)
