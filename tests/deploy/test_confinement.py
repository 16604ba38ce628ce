"""Each shipped command, run under the restrictions that its file gives it.

There is no container engine or systemd here. bubblewrap gives each service a read-only root with only its own
mounts, its user id, no capabilities and no new privileges. All share a private network with only loopback, so
the shipped files run unchanged. Grafana is not run.
"""

import configparser
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

PROJECT = Path(__file__).parents[2]
DEPLOY = PROJECT / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"]
SECRET = "secret"
IMAGE_USERS = {"monitor": "10001:10001", "instrument": "10001:10001", "prometheus": "65534:65534"}
SPECTRAWATCH = [sys.executable, "-m", "spectrawatch"]
WAIT = """
import sys, time, urllib.request
direct, deadline = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.monotonic() + 90
while time.monotonic() < deadline:
    try:
        if sys.argv[2] in direct.open(sys.argv[1], timeout=5).read().decode():
            sys.exit(0)
    except OSError:
        pass
    time.sleep(0.1)
sys.exit("no " + sys.argv[2] + " at " + sys.argv[1])
"""
# What systemd's MemoryDenyWriteExecute does: prctl(PR_SET_MDWE), which Linux has from 6.3.
DENY_WRITE_EXECUTE = (
    "import ctypes, os, sys; ctypes.CDLL(None).prctl(65, 1, 0, 0, 0); os.execv(sys.argv[1], sys.argv[1:])"
)


class Host:
    """Collects confined commands, and runs them together."""

    def __init__(self, bwrap, folder):
        self.bwrap, self.folder, self.script = bwrap, folder, []
        (folder / "hosts").write_text("127.0.0.1 localhost broker monitor prometheus\n")

    def volume(self, name):
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def start(self, command, user, read_only=(), writable=(), tmpfs=(), environment=()):
        """`read_only` and `writable` map paths inside to paths outside."""
        uid, gid = user.split(":")
        words = [self.bwrap, "--unshare-user", "--uid", uid, "--gid", gid, "--cap-drop", "ALL", "--clearenv"]
        words += ["--dev", "/dev", "--ro-bind", "/proc", "/proc", "--dir", "/tmp", "--chdir", "/"]
        for path in tmpfs:
            words += ["--tmpfs", path]
        for inside, outside in dict(writable).items():
            words += ["--bind", outside, inside]
        system = [
            "/usr",
            "/bin",
            "/sbin",
            "/lib",
            "/lib64",
            "/sys",
            "/etc/alternatives",
            "/etc/nsswitch.conf",
        ]
        for path in [*system, sys.prefix, sys.base_prefix, PROJECT / "monitor", PROJECT / "trainer"]:
            words += ["--ro-bind-try", path, path]
        for inside, outside in {"/etc/hosts": self.folder / "hosts", **dict(read_only)}.items():
            words += ["--ro-bind", outside, inside]
        usual = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": "/tmp"}
        usual["PYTHONPATH"] = f"{PROJECT / 'monitor'}:{PROJECT / 'trainer'}"
        for name, value in (usual | dict(environment)).items():
            words += ["--setenv", name, value]
        self.script.append(f"{shlex.join(map(str, [*words, '--remount-ro', '/', *command]))} &")

    def start_service(self, name, entrypoint=(), **in_image):
        """A service of the Compose stack, with what its image would bring."""
        service, read_only, writable = SERVICES[name], {f"/{k}": v for k, v in in_image.items()}, {}
        assert (service["read_only"], service["cap_drop"]) == (True, ["ALL"])
        for outside, inside, *mode in (volume.split(":") for volume in service.get("volumes", [])):
            if mode:
                read_only[inside] = (DEPLOY / "compose" / outside).resolve()
            else:
                writable[inside] = self.volume(outside)
        self.start(
            [*service.get("entrypoint", entrypoint), *service.get("command", [])],
            service.get("user") or IMAGE_USERS[name],
            read_only,
            writable,
            [mount.partition(":")[0] for mount in service.get("tmpfs", [])],
            dict.fromkeys(service.get("environment", []), SECRET),
        )

    def wait_for(self, url, text):
        self.script.append(shlex.join([sys.executable, "-c", WAIT, url, text]))

    def run(self):
        """When the last wait ends, so does the process namespace, and all in it."""
        words = ["--unshare-user", "--unshare-net", "--unshare-pid", "--die-with-parent"]
        words += ["--dev-bind", "/", "/", "--proc", "/proc", "sh", "-ec", "\n".join(self.script)]
        done = subprocess.run([self.bwrap, *words], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-5000:]
        return done.stderr


def kubernetes_monitor(host):
    config, _, stateful_set = yaml.safe_load_all((DEPLOY / "kubernetes/monitor.yaml").read_text())
    pod = stateful_set["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    (host.volume("config") / "monitor.yaml").write_text(config["data"]["monitor.yaml"])
    (host.volume("password") / "password").write_text(SECRET)
    shutil.copytree(PROJECT / "models", host.folder / "models")
    mounts = {True: {}, False: {}}
    for mount in container["volumeMounts"]:
        mounts[mount.get("readOnly", False)][mount["mountPath"]] = host.volume(mount["name"])
    user = "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    host.start([*SPECTRAWATCH, *container["args"]], user, mounts[True], mounts[False])


def systemd_monitor(host):
    unit = configparser.ConfigParser()
    unit.read(DEPLOY / "systemd/spectrawatch.service")
    service, etc = unit["Service"], host.volume("etc")
    shutil.copy(DEPLOY / "systemd/monitor.yaml", etc)
    shutil.copytree(PROJECT / "models", etc / "models")
    (etc / "password").write_text(SECRET)
    command = [sys.executable, "-c", DENY_WRITE_EXECUTE, *SPECTRAWATCH, *service["ExecStart"].split()[1:]]
    state = {f"/var/lib/{service['StateDirectory']}": host.volume("state")}
    tmpfs = ["/tmp"] * service.getboolean("PrivateTmp")
    host.start(command, "999:999", {"/etc/spectrawatch": etc}, state, tmpfs)


@pytest.fixture
def host(program, tmp_path):
    program("mosquitto")
    host = Host(program("bwrap"), tmp_path)
    host.start_service("broker")
    return host


def test_the_compose_stack_carries_readings_from_the_instrument_to_prometheus(host, program, example):
    host.start_service("monitor", SPECTRAWATCH)
    host.start_service("prometheus", [program("prometheus")])
    host.wait_for("http://127.0.0.1:9464/readyz", "ok")
    host.start_service("instrument", SPECTRAWATCH, example=example)
    query = quote("spectrawatch_last_ratio and on () spectrawatch_ready == 1")
    host.wait_for(f"http://127.0.0.1:9090/api/v1/query?query={query}", "fermenter")
    log = host.run()
    assert [line for line in log.splitlines() if "Read-only" in line or '"level": "error"' in line] == []


@pytest.mark.parametrize("monitor", [kubernetes_monitor, systemd_monitor])
def test_the_monitor_scores_and_keeps_its_state(host, example, monitor):
    monitor(host)
    host.wait_for("http://127.0.0.1:9464/readyz", "ok")
    host.start_service("instrument", SPECTRAWATCH, example=example)
    host.wait_for("http://127.0.0.1:9464/metrics", "spectrawatch_last_ratio{")
    host.run()
    assert list(host.volume("state").glob("journal*"))
