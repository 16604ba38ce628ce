"""The live page in a browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

from made_up import good
from spectrawatch.config.passwords import hash_password

expect.set_options(timeout=20_000)


@pytest.fixture
def typical():
    """`typical(n)` gives n different means of good spectra, which lie well inside the limit."""
    seeds = iter(range(1000, 100_000))
    return lambda count=1: np.array([good(50, seed=next(seeds)).mean(axis=0) for _ in range(count)])


@pytest.fixture
def look(browser):
    """Opens a daemon's page. It fails on any script error, dialog, outside request or console message.

    `expected` is a part of the console messages that the test causes on purpose.
    """
    contexts, troubles = [], []

    def look(daemon, line="a", expected="\0", width=1280, height=800, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": height}, **options))
        page, address = contexts[-1].new_page(), f"http://127.0.0.1:{daemon.port}/"
        for event in ("pageerror", "dialog"):
            page.on(event, lambda trouble: troubles.append(trouble))
        page.on("request", lambda request: request.url.startswith(address) or troubles.append(request.url))
        page.on("console", lambda said: expected in said.text or troubles.append(said))
        page.goto(address + (f"#line={line}" if line else ""))
        return page

    yield look
    for context in contexts:
        context.close()
    assert not troubles


@pytest.fixture
def staffed(plant, model):
    """Starts a plant whose page has the user `asha`, with the password `correct horse`."""

    def start(**line):
        plant.start_broker()
        client, daemon = plant.client(), plant.daemon({"a": {"model": model} | line})
        daemon.settings["http"]["users"] = {"asha": hash_password("correct horse", rounds=1000)}
        daemon.save()
        return daemon.start(), client

    return start
