"""The console on a cluster."""

from playwright.sync_api import expect

from support.console import browser, new_console  # noqa: F401


def test_a_standby_serves_it_and_lost_quorum_is_a_banner(new_nats, new_cluster, new_console):  # noqa: F811
    nats = new_nats()
    cluster = new_cluster(nats=nats).start(2)
    owner = cluster.owner()
    standby = next(node for node in cluster.live_nodes if node is not owner)
    console = new_console(standby).sign_in()
    console.go("Cluster")
    expect(console.panel("Owners")).to_contain_text(owner.endpoint)
    expect(console.panel("Nodes")).to_contain_text(f"{standby.endpoint}standby")
    expect(console.main).to_contain_text("QuorumHealthy")
    assert console.serious_findings() == []

    owner.stop()
    expect(console.panel("Owners")).to_contain_text(standby.endpoint)

    console.go("Queues")
    for server in nats.servers[:2]:
        server.kill()
    banner = console.main.get_by_role("alert").first
    expect(banner).to_contain_text("quorum")
    console.go("Topics")
    expect(banner).to_contain_text("quorum")
    console.page.reload()
    expect(banner).to_contain_text("quorum")
