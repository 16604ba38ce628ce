"""Logging in and giving commands on the page, in Chromium."""

import json
import signal
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

from playwright.sync_api import expect

from made_up import foreign, good, spectrawatch


def log_in(page, password="correct horse"):
    page.get_by_label("Name").fill("asha")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def press(page, name, within="main"):
    page.locator(within).get_by_role("button", name=name).click()


def test_each_command_needs_a_login_which_becomes_its_by(staffed, two_classes, look):
    daemon, client = staffed(model=two_classes, product="plain")
    client.send(foreign(10))
    page = look(daemon, expected="status of 40")
    press(page, "Acknowledge")
    log_in(page, "wrong horse")
    expect(page.locator(".problem")).to_have_text("The name or the password is wrong.")
    assert not client.events(type="command")
    log_in(page)
    client.alarm("quality", state="acknowledged")

    press(page, "Shelve")
    page.get_by_label("For", exact=False).select_option("4 hours")
    page.get_by_label("Reason").fill("  ")
    press(page, "Shelve", "dialog")
    expect(page.locator(".problem")).to_contain_text("must not be blank")
    page.get_by_label("Reason").fill("probe is cleaned")
    press(page, "Shelve", "dialog")
    expect(page.locator(".signature")).to_have_text("Shelved by asha: probe is cleaned")
    press(page, "Unshelve")
    client.alarm("quality", state="unacknowledged")

    page.reload()
    press(page, "Suppress alarms")
    page.locator("dialog select").select_option("until someone resumes them")
    page.get_by_label("Reason").fill("changeover")
    page.keyboard.press("Enter")
    client.alarm("silence", state="suppressed", until=None)
    press(page, "Resume all alarms")
    client.alarm("quality", state="normal")
    press(page, "Set product")
    page.locator("dialog select").select_option("spiked")
    press(page, "Set product", "dialog")
    press(page, "Set lot")
    page.get_by_label("New lot").fill("B 204")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("The lot is now B 204.")
    client.send(foreign(1, seed=5))
    assert {"lot": "B 204", "product": "spiked"}.items() <= client.verdicts(11)[-1].items()
    press(page, "End lot")
    press(page, "End lot", "dialog")
    client.event(type="lot", lot="B 204")
    assert [event["by"] for event in client.events(type="command")] == ["asha"] * 9
    assert "horse" not in daemon.log + page.content()

    press(page, "Log out", "header")
    expect(page.locator("#account")).to_have_text("Log in")


def test_a_form_is_refused_if_its_lot_or_its_alarm_has_been_replaced(staffed, typical, look):
    daemon, client = staffed()
    page = look(daemon, expected="status of 409")
    press(page, "Set lot")
    # The lot changes while the operator logs in.
    client.send(good(1), lot="A")
    expect(page.locator("#state")).to_contain_text("Lot A")
    log_in(page)
    page.get_by_label("New lot").fill("C")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("the lot has changed, and lot A is running")
    press(page, "Cancel", "dialog")

    press(page, "End lot")
    client.send(foreign(10), lot="B")
    first = client.alarm("quality", active=True)
    press(page, "End lot", "dialog")
    expect(page.locator(".problem")).to_contain_text("lot B is running")
    assert client.command("end_lot", lot="A")["change"] == "refused"
    press(page, "Cancel", "dialog")

    press(page, "Shelve")
    client.send(typical(80), lot="B")
    client.alarm("quality", active=False)
    assert client.command("acknowledge", kind="quality", if_since=first["since"])["change"] == "obeyed"
    client.send(foreign(10, seed=2), lot="B")
    client.alarm("quality", active=True)
    page.get_by_label("Reason").fill("known")
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_contain_text("meant for an earlier quality alarm")
    client.send(typical(80), lot="B")
    client.alarm("quality", active=False)
    assert client.command("acknowledge", kind="quality", if_since=first["since"])["change"] == "refused"
    assert not client.events(type="lot", lot="B")


def test_a_hung_monitor_obeys_no_command_late_and_does_not_hold_up_a_logout(staffed, look):
    daemon, client = staffed()
    page = look(daemon, expected="Failed to load")
    page.clock.set_system_time(time.time() + 3600)
    press(page, "Suppress alarms")
    log_in(page)
    page.get_by_label("Reason").fill("cleaning")
    daemon.process.send_signal(signal.SIGSTOP)
    page.keyboard.press("Enter")
    expect(page.locator(".problem")).to_have_text("The monitor does not answer.", timeout=30_000)
    press(page, "Cancel", "dialog")
    page.route("**/logout*", lambda route: route.abort())
    press(page, "Log out", "header")
    expect(page.locator("#account")).to_have_text("Log in")
    daemon.process.send_signal(signal.SIGCONT)
    assert "expired" in client.event(type="command")["message"]


def test_what_was_entered_is_sent_after_the_login_that_a_restart_asks_for(staffed, look):
    daemon, client = staffed()
    page = look(daemon, expected="Failed to load")
    page.clock.set_system_time(time.time() - 3600)
    press(page, "Suppress alarms")
    log_in(page)
    page.locator("dialog select").select_option("until someone resumes them")
    page.get_by_label("Reason").fill("changeover")
    daemon.stop()
    daemon.start()
    page.keyboard.press("Enter")
    log_in(page)
    client.alarm("silence", state="suppressed", until=None)
    assert client.event(type="command")["why"] == "changeover"


def test_wrong_passwords_from_elsewhere_do_not_keep_a_user_out_of_the_usual_browser(staffed, look):
    daemon, _ = staffed()
    usual, other = look(daemon), look(daemon, expected="status of 4")
    press(usual, "Log in", "header")
    log_in(usual)
    press(usual, "Log out", "header")
    press(other, "Log in", "header")
    for _ in range(6):
        log_in(other, "wrong horse")
        expect(other.locator(".problem")).to_contain_text("wrong")
    expect(other.locator(".problem")).to_contain_text("Too many")
    press(usual, "Log in", "header")
    log_in(usual)
    expect(usual.locator("#account")).to_contain_text("Log out")


def test_with_no_users_it_is_read_only_and_says_how_to_add_one(plant, model, look):
    daemon, client = plant.start(model=model)
    client.send(foreign(10))
    page = look(daemon)
    expect(page.locator("#controls")).to_contain_text("spectrawatch password")
    assert page.locator("#alarms button, #controls button").count() == 0

    hashed = spectrawatch("password", input="correct horse\n").stdout.strip()
    daemon.settings["http"]["users"] = {"asha": hashed}
    daemon.save()
    spectrawatch("reload", daemon.config)
    # A command needs no broker.
    plant.broker.kill()
    press(page, "Acknowledge")
    log_in(page)
    expect(page.locator(".signature")).to_have_text("Acknowledged by asha")


def test_no_password_is_asked_for_over_plain_http_from_another_machine(staffed, browser):
    daemon, _ = staffed()

    def proxy(route):
        path = route.request.url.removeprefix("http://plant.test/monitor")
        route.fulfill(response=route.fetch(url=f"http://127.0.0.1:{daemon.port}{path}"))

    with browser.new_context() as context:
        context.route("**", proxy)
        page = context.new_page()
        page.goto("http://plant.test/monitor/#line=a")
        expect(page.locator("#controls")).to_contain_text("would cross the network in the clear")
        expect(page.locator("#account")).to_have_text("Read-only")
        context.unroute_all(behavior="ignoreErrors")


class OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


def test_another_site_cannot_command_through_a_visitor_who_is_logged_in(staffed, look):
    daemon, client = staffed()
    page = look(daemon)
    press(page, "Log in", "header")
    log_in(page)
    expect(page.locator("#account")).to_contain_text("Log out")
    attempt = """([address, body]) => Promise.allSettled([
        fetch(address, {method: "POST", body, credentials: "include", mode: "no-cors"}),
        fetch(address, {method: "POST", body, headers: {"Content-Type": "application/json"}}),
    ])"""
    with HTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        other = page.context.new_page()
        other.goto(f"http://127.0.0.1:{site.server_port}/")
        command = json.dumps({"command": "suppress", "why": "from elsewhere"})
        other.evaluate(attempt, [f"http://127.0.0.1:{daemon.port}/command?line=a", command])
        other.close()
        site.shutdown()
    client.command("set_lot", lot="after")
    assert len(client.events(type="command")) == 1
