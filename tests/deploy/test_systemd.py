import re
import signal
import socket
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from spectrawatch.cli import parse


@pytest.mark.parametrize("file", ["systemd/spectrawatch-watch.service", "windows/spectrawatch-watch.xml"])
def test_the_watchers_service_has_valid_options(deploy, file):
    text = (deploy / file).read_text().replace("\\\n", "")
    if file.endswith(".xml"):
        text = ElementTree.fromstring(text).findtext(".//{*}Arguments")
    assert parse(re.search(r"\bwatch .*--broker.*", text)[0].split()).state_dir


@pytest.mark.parametrize("name", ["spectrawatch.service", "spectrawatch-watch.service"])
def test_the_unit_verifies_and_is_hardened(deploy, program, tmp_path, name):
    unit = tmp_path / name
    text = (deploy / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/spectrawatch/bin/spectrawatch", sys.executable))
    done = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    # An unknown key is only a warning.
    assert (done.returncode, unit.name in done.stderr) == (0, False), done.stderr
    subprocess.run(
        [program("systemd-analyze"), "security", "--offline=true", "--threshold=20", unit], check=True
    )


@pytest.mark.parametrize("prefix", ["", "@"])
def test_the_daemon_feeds_the_watchdog_even_without_its_broker(stack, tmp_path, prefix):
    daemon, address = stack.monitor(), f"{prefix}{tmp_path}/n"
    daemon.stop()
    stack.broker.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address.replace("@", "\0"))
        systemd.settimeout(20)
        daemon.spawn(env=stack.environment | {"NOTIFY_SOCKET": address})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert daemon.stop(signal.SIGTERM) == 0
        assert set(iter(lambda: systemd.recv(99), b"STOPPING=1")) <= {b"WATCHDOG=1"}
