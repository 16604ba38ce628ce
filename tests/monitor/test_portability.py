"""The edge install with what Windows lacks taken away. Windows itself is not run."""

import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from made_up import foreign, good, rows, spectrawatch
from plant import wait_for
from spectrawatch.model import Model

AS_ON_WINDOWS = """
import asyncio, os, select, signal, socket, sys, time  # asyncio has a way of its own on Windows

for module in "fcntl grp posixshmem pty pwd resource syslog termios tty".split():
    sys.modules[module] = None
for module, names in {
    os: "O_CLOEXEC O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_SYNC chown fchmod fchown fdatasync fork "
    "geteuid getloadavg getuid killpg lockf mkfifo nice posix_fadvise posix_fallocate pread pwrite "
    "sched_getaffinity setsid sync sysconf writev",
    select: "epoll poll",
    signal: "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2 alarm pthread_sigmask setitimer",
    socket: "AF_UNIX MSG_DONTWAIT MSG_NOSIGNAL SO_REUSEPORT",
    time: "clock_gettime tzset",
}.items():
    for name in names.split():
        vars(module).pop(name, None)


def open_files():
    for descriptor in os.listdir("/proc/self/fd"):
        try:
            yield os.readlink(f"/proc/self/fd/{descriptor}")
        except OSError:
            pass


def refuse(event, arguments):
    names = arguments[: {"os.remove": 1, "os.rename": 2}.get(event, 0)]
    paths = [os.path.abspath(name) for name in names]
    if any(f"{file}/".startswith(f"{path}/") for path in paths for file in open_files()):
        print("refused as on Windows:", event, paths, file=sys.__stderr__, flush=True)
        raise PermissionError(13, "The file is being used")


sys.addaudithook(refuse)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="finds the open files in /proc")
def test_the_daemon_and_its_commands_need_nothing_that_windows_lacks(plant, model, other_model):
    def run(*words):
        return spectrawatch(*words, env=env).stdout

    (plant.folder / "sitecustomize.py").write_text(AS_ON_WINDOWS)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(plant.folder), os.environ.get("PYTHONPATH", "")])}
    env |= dict.fromkeys(["LOGNAME", "USER", "LNAME", "USERNAME"], "")
    plant.start_broker()
    client, path = plant.client(), shutil.copytree(model, plant.folder / "live")
    daemon = plant.daemon({"a": {"model": path}}, history={"max_megabytes": 1}).start(env=env)
    client.send(good(3000), lot="first")  # enough for blocks to be sealed and thinned
    client.send(foreign(10), lot="second")
    client.alarm("quality", active=True)
    run("alarms", "ack", daemon.config, "a", "--by=shift 1")
    assert "with --by" in spectrawatch("alarms", "ack", daemon.config, "a", env=env, status=1).stderr
    run("reload", daemon.config)
    assert Model.open(other_model).id in run(
        "promote", daemon.config, "a", other_model, "--by=lab", "--why=x"
    )
    wait_for(lambda: list(plant.folder.glob("edge-state/spectra/*.thinned")))
    assert (daemon.get("/")[0], daemon.get("/readyz")) == (200, (200, "ok\n"))
    assert daemon.stop() == 0

    # An index holds nothing that the repair cannot make again.
    with closing(sqlite3.connect(file := plant.folder / "edge-state/journal.sqlite")) as database:
        [(page,)] = database.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events_by_time'")
    with file.open("r+b") as journal:
        journal.seek(4096 * (page - 1))
        journal.write(b"\xff" * 4096)
    daemon.start(env=env)
    client.event(change="damaged")
    assert "second" in {row["lot"] for row in rows(run("history", daemon.config))}
    assert daemon.metric("journal_ok") == 1
    assert "Traceback" not in daemon.log
    assert "refused as on Windows" not in daemon.log
