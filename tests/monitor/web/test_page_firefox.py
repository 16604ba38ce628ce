"""One walk through the page in Debian's Firefox."""

from playwright.sync_api import expect, sync_playwright

from made_up import foreign

# With no name resolution, it can reach nothing but the daemon's address.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5}


def test_an_alarm_can_be_seen_and_acknowledged_in_firefox(staffed, program, typical):
    daemon, client = staffed()
    client.send(typical(10), lot="A")
    client.send(foreign(10), lot="B")
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox", executable_path=program("firefox-esr"), firefox_user_prefs=OFFLINE
        )
        page, errors = browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"http://127.0.0.1:{daemon.port}/")
        page.click(".tile.alarm")
        expect(page.locator("#lots .record")).to_have_text(["B", "A"])
        page.click("text=Worst")
        expect(page.locator("#spectrum-note")).to_contain_text("Rejected at")
        assert page.locator("canvas:visible").count() == 3
        page.click("#alarms >> text=Acknowledge")
        page.fill("[name=name]", "asha")
        page.fill("[name=password]", "correct horse")
        page.click("dialog .main")
        expect(page.locator("#state h1")).to_have_text("Quality alarm, acknowledged")
        browser.close()
    assert not errors
