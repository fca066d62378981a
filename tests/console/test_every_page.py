"""Every page and its forms: accessible in both themes, and no wider than a phone."""

import pytest
from playwright.sync_api import expect
from scenery import VIEWS, lived_in


def each_view(console):
    """Shows each view in turn, and yields its name."""
    console.visit()
    expect(console.main).to_contain_text("Sign in")
    yield "sign-in"
    console.sign_in()
    for path, words, buttons in VIEWS:
        console.visit(path)
        expect(console.main).to_contain_text(words)
        console.settle()
        expect(console.main.get_by_role("alert").filter(has_not_text="dead letters")).to_have_count(0)
        yield path
        for button in buttons:
            console.open(button)
            yield button
            console.click("Close")
    console.visit("queues/orders-dead").rows("messages").first.get_by_role("link").click()
    expect(console.dialog).to_contain_text("Dead letter from")
    yield "message"


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_axe_finds_nothing_serious(new_console, new_server, theme):
    console = new_console(lived_in(new_server(start=False)), color_scheme=theme)
    findings = {view: found for view in each_view(console) if (found := console.serious_findings())}
    assert findings == {}
    expect(console.page.locator("html")).to_have_attribute("data-theme", theme)


def test_nothing_is_wider_than_a_phone(new_console, new_server):
    console = new_console(lived_in(new_server(start=False)), viewport={"width": 360, "height": 740})
    overflows = "[...document.querySelectorAll('html, dialog')].some(e => e.scrollWidth > e.clientWidth)"
    assert [view for view in each_view(console) if console.page.evaluate(overflows)] == []
