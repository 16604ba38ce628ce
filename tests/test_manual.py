"""The manual's examples: `sh` and `python` blocks are run, and commands in `console` blocks are parsed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from made_up import spectrawatch
from plant import free_port
from spectrawatch.cli import parse

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# A page whose commands need the daemon that another page starts.
CONTINUES = {page: ["getting-started.md"] for page in ("alarm-handling.md", "history-and-lots.md")}
END_JOBS = "trap 'jobs -p | xargs -r kill; wait' EXIT\n"


def blocks(page, *languages):
    pattern = rf"^```(?:{'|'.join(languages)})\n(.*?)^```"
    return re.findall(pattern, PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    spectrawatch("demo", "--save", folder)
    spectrawatch("train", "reference.csv", "--out", "model", "--no-report", cwd=folder)
    return folder


def on_free_ports(script):
    """The usual ports may be taken, so the script and the configuration that it writes get others."""
    ports = f"s/:1883/:{(broker := free_port())}/; s/:9464/:{(http := free_port())}/"
    script = script.replace("1883", str(broker)).replace("9464", str(http))
    return script.replace("cd example\n", f"cd example\nsed -i.before '{ports}' monitor.yaml\n")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh", "python")])
def test_the_examples_run(page, example, program, tmp_path):
    script = "".join(block for name in [*CONTINUES.get(page, []), page] for block in blocks(name, "sh"))
    folders = [
        Path(program(name)).parent for name in ("mosquitto", "curl") if re.search(f"(?m)^{name} ", script)
    ]
    path = os.pathsep.join(map(str, [Path(sys.executable).parent, *folders, os.environ["PATH"]]))
    shutil.copytree(example, tmp_path, dirs_exist_ok=True)
    for command in (
        ["bash", "-e", "-o", "pipefail", "-c", END_JOBS + on_free_ports(script)],
        [sys.executable, "-c", "".join(blocks(page, "python"))],
    ):
        environment = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_commands_that_need_a_plant_at_least_have_valid_options():
    text = "".join(block for page in PAGES for block in blocks(page, "console")).replace("\\\n", "")
    commands = re.findall(r"^(?:\$ )?spectrawatch ([^|>&#\n]*)", text, re.MULTILINE)
    assert commands
    for command in commands:
        assert parse(shlex.split(command)).run


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings_that_exist(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        file = PAGES[page].parent / (target or page)
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
