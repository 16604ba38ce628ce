"""The manual's examples, run as a reader would run them.

| Block | What is done with it |
|---|---|
| `sh`, `python` | Run, in the folder of the example data. A page's Python blocks share their names. |
| `text` | The block before it must print these lines, in this order. `...` stands for any text. |
| `yaml` | Loaded as a configuration. One with no `name` is first added to `monitor.yaml`. |
| `json` | A command is sent, and must be obeyed. The daemon must have published any other. |
| `csv` | Read as a table of spectra. |
| `console` | Not run: it holds only the programs in `CANNOT_RUN`. |
"""

import contextlib
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest
import yaml

from made_up import spectrawatch
from plant import Client, free_port, wait_for
from spectrawatch.config.loading import load_config
from spectrawatch_trainer import read

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]}
FIRST = "getting-started.md"
# These pages go on from the live line of the first one.
LIVE = {"connect-an-instrument.md", "run-a-line.md", "release-a-lot.md", "keep-a-model-right.md"}
LIVE |= {"runbook.md", "mqtt-and-metrics.md", "python-api.md"}
# They install, need root or another system, or run these tests.
CANNOT_RUN = {"make", "python3", "pip", "useradd", "install", "cp", "editor", "systemctl", "schtasks"}
CANNOT_RUN |= {"cd", "umask", "docker", "kubectl"}
# Of a published message, only the type of these fields is the same in every run.
VARYING = {"model", "timestamp", "since", "where"}


def blocks(text):
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def pattern(shown):
    return ".*".join(map(re.escape, shown.split("...")))


def merged(whole, part):
    if not isinstance(whole, dict):
        return part
    return whole | {key: merged(whole.get(key), value) for key, value in part.items()}


def is_like(message, shown):
    """Whether a message has the shown fields, with the same words and with numbers for numbers."""
    if isinstance(shown, dict):
        return all(
            key in message and (key in VARYING or is_like(message[key], value))
            for key, value in shown.items()
        )
    if isinstance(shown, list):
        return bool(message) and is_like(message[0], shown[0])
    if isinstance(shown, str):
        return bool(re.fullmatch(pattern(shown), str(message)))
    return message is shown if shown is None or isinstance(shown, bool) else isinstance(message, int | float)


class Reader(contextlib.ExitStack):
    """Follows the manual in the current folder, on ports of its own. Each language has a method."""

    def __init__(self, program, logs):
        super().__init__()
        self.program, self.logs = program, logs
        self.ports = {"1883": free_port(), "9464": free_port()}
        self.client, self.printed, self.module = None, "", types.ModuleType("example")

    def on_own_ports(self, text):
        return re.sub(r"\b(1883|9464)\b", lambda port: str(self.ports[port[0]]), text)

    def follow(self, text):
        for language, block in blocks(text):
            if language not in ("console", ""):
                getattr(self, language)(self.on_own_ports(block))

    def sh(self, script):
        script = script.replace("--rate 5\n", "--rate 200\n")
        if script.startswith("mosquitto "):
            config = Path("monitor.yaml")
            config.write_text(self.on_own_ports(config.read_text()))
        needed = [self.program(name) for name in re.findall(r"^(mosquitto|curl) ", script, re.MULTILINE)]
        folders = [str(Path(file).parent) for file in (sys.executable, *needed)]
        environment = {"PATH": os.pathsep.join([*folders, os.environ["PATH"]]), "no_proxy": "127.0.0.1"}
        log, folder = self.logs / f"{len(list(self.logs.iterdir()))}.log", self.logs / "folder"
        with log.open("w") as output:
            shell = subprocess.Popen(
                ["bash", "-e", "-o", "pipefail", "-c", f"{script}pwd > '{folder}'"],
                env=os.environ | environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        if " &" in script:
            self.callback(self.end_jobs, shell)
        shell.communicate(b"what a user types\n", timeout=300)
        self.printed = log.read_text()
        assert shell.returncode == 0, script + self.printed
        os.chdir(folder.read_text().strip())
        if script.startswith("mosquitto "):
            self.client = Client(self.ports["1883"])
            self.callback(self.client.close)
        elif "spectrawatch replay" in script:
            # The answer to a command comes once the readings before it are stored.
            self.client.command("unshelve", "fermenter")

    @staticmethod
    def end_jobs(shell):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)

    def python(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile(code, "example", "exec"), vars(self.module))
        self.printed = output.getvalue()

    def text(self, shown):
        lines = iter(self.printed.splitlines())
        for line in shown.splitlines():
            found = line == "..." or any(re.fullmatch(pattern(line), real.rstrip()) for real in lines)
            assert found, f"{line}\nis not in\n{self.printed}"

    def yaml(self, shown):
        config = Path("whole.yaml")
        if not shown.startswith("name:"):
            config = Path("monitor.yaml")
            shown = re.sub(r"pbkdf2\S+", lambda hash_: re.search(pattern(hash_[0]), self.printed)[0], shown)
            shown = yaml.safe_dump(merged(yaml.safe_load(config.read_text()), yaml.safe_load(shown)))
        config.write_text(shown)
        assert load_config(config).lines

    def json(self, text):
        shown = json.loads(text)
        if "command" in shown:
            assert self.client.command(line="fermenter", **shown)["change"] == "obeyed"
            return
        topics = [f"fermenter/{topic}" for topic in ("verdict", "event", "alarm/quality")]
        wait_for(lambda: any(is_like(message, shown) for t in topics for message in self.client.messages(t)))

    def csv(self, table):
        Path("table.csv").write_text(table)
        data = read("table.csv")
        assert data.spectra.size == len(re.findall(r"\b0\.\d+", table))
        assert set(data.classes) == {"good"}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder as the first page leaves it before it goes live."""
    folder = tmp_path_factory.mktemp("example")
    spectrawatch("demo", "--save", folder)
    spectrawatch("train", "broth.csv", "--reference", "fresh", "--out", "model", "--no-report", cwd=folder)
    return folder


def has_examples(page):
    return any(language not in ("console", "") for language, _ in blocks(PAGES[page].read_text()))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)))
def test_the_examples_run_and_print_what_is_shown(page, example, program, tmp_path, monkeypatch):
    if page != FIRST:
        shutil.copytree(example, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    with Reader(program, tmp_path / "logs") as reader:
        monkeypatch.setitem(sys.modules, "example", reader.module)
        if page in LIVE:
            reader.follow(PAGES[FIRST].read_text().split("## Go live")[1])
        reader.follow(PAGES[page].read_text())


@pytest.mark.parametrize("page", PAGES)
def test_only_commands_that_cannot_run_here_are_left_unrun(page):
    for language, block in blocks(PAGES[page].read_text()):
        assert language or page == "architecture.md", "only diagrams may have no language"
        if language == "console":
            assert {Path(line.split()[0].lstrip("(")).name for line in block.splitlines()} <= CANNOT_RUN
            for file in re.findall(r"\bdeploy[/\\]\S+", block):
                assert (ROOT / file.replace("\\", "/")).exists()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        file = PAGES[page].parent / (target or page)
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [
        page for page in PAGES if page != "README.md" and f"{page})" not in PAGES["README.md"].read_text()
    ] == []
