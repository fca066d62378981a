"""The console on a cluster of several shards."""

from playwright.sync_api import expect

from support.console import browser, new_console  # noqa: F401


def test_it_shows_each_shards_owner_and_standbys_and_puts_trouble_first(new_cluster, new_console):  # noqa: F811
    cluster = new_cluster("--lease", "60", shards=2).start(2)
    home, other = cluster.await_balance()
    cluster.await_no_lag()
    queue = cluster.queue_on(1, home.client())
    queue.send("waiting")
    console = new_console(home).sign_in()
    expect(console.rows("queues")).to_contain_text([f"{queue.name}100"])

    console.go("Cluster")
    expect(console.main).to_contain_text("Shards served2 of 2")
    expect(console.rows("shards")).to_contain_text(
        [f"0served{home.endpoint}{other.address}", f"1served{other.endpoint}{home.address}"]
    )
    expect(console.rows("shards")).to_contain_text(["3 of 3led by nats-"] * 2)
    expect(console.rows("nodes")).to_contain_text(["owner11"] * 2)
    expect(console.rows("NATS servers")).to_have_count(3)
    assert console.serious_findings() == []

    other.pause()
    expect(console.rows("shards").first).to_contain_text("1no owner")
    expect(console.main.get_by_role("alert").first).to_contain_text("Shard 1 has no owner")
    console.go("Queues")
    expect(console.rows("queues")).to_contain_text([f"{queue.name}not answering???"])
