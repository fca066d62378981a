"""Whatever is typed comes back as text, or is refused in words. A fault in the page fails each test."""

import json

from playwright.sync_api import expect
from scenery import arn, lived_in

from support.console import fill

HOSTILE = """"'><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}} ../?a=1&b#%zz __proto__"""
ONE_WORD = "<img/src=x/onerror=alert(1)>"
TYPED = "input:not([type]):enabled, input[type=search], textarea"

FORMS = {
    "queues": ["Create queue"],
    "queues/orders?tab=settings": ["Send message", "Edit JSON", "Edit tags"],
    "queues/emails?tab=connections": ["Add trigger", "Edit send-receipt", "Edit checkout"],
    "topics": ["Create topic"],
    "topics/checkout?tab=settings": ["Publish message", "Edit attributes", "Edit tags"],
    "functions": ["Create function"],
    "functions/send-receipt?tab=settings": ["Edit settings", "Edit tags"],
    "groups/resizers": ["Create scaling policy", "Edit thumbnail-backlog"],
    "access": ["Create user"],
    "access?tab=roles": ["Create role"],
    "access?tab=policies": ["Create policy"],
    "roles/mailer": ["Edit role", "Add inline policy", "Edit trust policy", "Edit tags"],
}


def assert_only_text(console):
    assert console.page.locator("body script, img[src=x]").count() == 0
    assert "could not be shown" not in console.main.inner_text()


def test_every_field_of_every_form_takes_hostile_text(new_console, new_server):
    console = new_console(lived_in(new_server(start=False)))
    console.visit().try_key(HOSTILE, HOSTILE)
    expect(console.main.get_by_role("alert")).to_contain_text("is wrong")
    console.sign_in()
    for path, buttons in FORMS.items():
        for button in buttons:
            console.visit(path).open(button)
            for add in console.dialog.locator(".rows > button").all():
                add.click()
            for field in console.dialog.locator(TYPED).all():
                field.fill(HOSTILE)
            form = console.dialog.locator("form").element_handle()
            console.send()
            answered = (
                "form => !form.isConnected || !form.checkValidity() || form.querySelector('footer .bad')"
            )
            console.page.wait_for_function(answered, arg=form)
            assert_only_text(console)
            console.page.keyboard.press("Escape")
            expect(console.dialogs).to_have_count(0)

    for path in ("queues", "queues/orders", "topics", "functions/send-receipt?tab=logs", "cost"):
        console.visit(path).main.locator("input[type=search]").fill(HOSTILE)
        console.page.keyboard.press("Enter")
        expect(console.main).to_contain_text("No ")
        assert_only_text(console)
    for section in ("queues", "topics", "functions", "groups", "alarms", "users", "roles"):
        console.visit(f"{section}/{ONE_WORD.replace('/', '%2F')}%zz?tab=constructor&span=constructor")
        expect(console.main.get_by_role("alert")).to_be_visible()
        assert_only_text(console)


def test_what_is_stored_comes_back_exactly(new_console, new_server):
    server = lived_in(new_server(start=False))
    console = new_console(server).sign_in()
    body = f'{{{json.dumps(HOSTILE)}: {json.dumps(HOSTILE)}, "id": 12345678901234567890}}'
    ids = {"Message group id": ONE_WORD, "Deduplication id": ONE_WORD}
    console.visit("queues/payments.fifo")
    console.do(
        "Send message", {"Message body": body, **ids}, [("attribute", {"Name": "note", "Value": HOSTILE})]
    )
    console.follow(body[:200])
    for text in (
        f"{json.dumps(HOSTILE)}: {json.dumps(HOSTILE)}",
        "12345678901234567890",
        f"String{HOSTILE}",
        ONE_WORD,
    ):
        expect(console.dialog).to_contain_text(text)
    console.click("Raw")
    expect(console.dialog.get_by_role("group", name="the body", exact=True)).to_have_text(body)
    assert_only_text(console)
    console.click("Close")

    console.follow("Settings")
    console.do("Edit tags", rows=[("tag", {"Key": "__proto__", "Value": "javascript:alert"})])
    expect(console.rows("tags").get_by_role("cell")).to_have_text(["__proto__", "javascript:alert"])

    console.go("Alarms")
    console.do("Create alarm", {"Name": HOSTILE, "Queue": "orders", "Threshold": 5, "Description": HOSTILE})
    console.follow(HOSTILE)
    console.expect_page(HOSTILE)
    expect(console.panel("Details")).to_contain_text(HOSTILE)
    console.follow("orders")
    expect(console.main.locator(".u-legend").first).to_contain_text(HOSTILE)
    assert_only_text(console)

    url = f"http://127.0.0.1:{server.port}/{ONE_WORD}"
    server.client("sns").subscribe(TopicArn=arn("sns", "checkout"), Protocol="http", Endpoint=url)
    console.go("Overview")
    expect(console.panel("Map")).to_contain_text(url)
    assert_only_text(console)

    console.go("Functions", "send-receipt", "Test")
    fill(console.main, {"Event": json.dumps({"Records": [{"body": HOSTILE}]})})
    console.click("Run test")
    expect(console.panel("Result")).to_contain_text(HOSTILE)
    console.follow("Logs")
    expect(console.panel("Logs")).to_contain_text(HOSTILE)
    assert_only_text(console)
