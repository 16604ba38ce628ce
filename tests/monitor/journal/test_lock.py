import subprocess
import sys

import pytest

from spectrawatch.errors import UserError
from spectrawatch.journal import lock

HOLDER = """
import pathlib, sys
sys.modules["fcntl"] = None
from spectrawatch.journal import lock
held = lock.take(pathlib.Path(sys.argv[1]))
print(flush=True)
input()
"""


def test_a_folder_is_held_until_its_process_is_killed(tmp_path):
    assert not lock.is_held(tmp_path)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        assert lock.is_held(tmp_path)
        with pytest.raises(UserError, match="another daemon"):
            lock.take(tmp_path)
        holder.kill()
    assert not lock.is_held(tmp_path)
    lock.take(tmp_path).close()
    assert [file.stat().st_size for file in tmp_path.iterdir()] == [0]
