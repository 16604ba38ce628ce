"""Fixtures for the outside things that some tests need. Without one, a test skips and says why."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import sparkplug_peer
import spectrawatch  # noqa: F401  (turns onnxruntime's telemetry off before any test imports it)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def missing(what):
    if os.environ.get("SPECTRAWATCH_NO_SKIPS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    """The folder beside the project that holds real spectra, which are not ours to ship."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        missing("the real spectra in ../shared")
    return folder


@pytest.fixture(scope="session")
def program():
    """Finds a program by name: `program("mosquitto")`."""

    def find(name):
        return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(f"the program {name}")

    return find


@pytest.fixture(scope="session")
def peer():
    """pysparkplug, in the environment that `make test` makes for it."""
    if not sparkplug_peer.PYTHON.exists():
        missing("pysparkplug's environment")
    with sparkplug_peer.Peer() as peer:
        yield peer


@pytest.fixture(scope="module")
def browser(program):
    """Chromium, which asks for nothing of its own accord."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    quiet += ["--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=quiet)
