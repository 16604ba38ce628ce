import re
import shutil

import pytest

from made_up import spectrawatch
from plant import Daemon
from spectrawatch.model import Model

URL = "mqtt://127.0.0.1:1883"


def test_it_names_each_line_s_model_and_writes_nothing(tmp_path, model):
    config = Daemon(tmp_path, URL, {"a": {"model": model}}).config
    assert f"{Model.open(model).id}: 96 points, 1000 to 2000" in spectrawatch("check", config).stdout
    assert list(tmp_path.iterdir()) == [config]


def test_it_reports_the_faults_of_every_line_at_once(tmp_path, model, two_classes):
    (shutil.copytree(model, tmp_path / "bad") / "explain.onnx").write_bytes(b"")
    lines = {
        "a": {"model": "bad"},
        "b": {"model": model, "pin": "0123"},
        "c": {"model": two_classes, "product": "typo"},
        "d": {"model": model, "shadow": "absent"},
    }
    error = spectrawatch("check", Daemon(tmp_path, URL, lines).config, status=1).stderr
    assert re.search("a: .*digest.*\n.*b: .*pinned.*\n.*c: .*no class 'typo'.*\n.*d: no model", error)


@pytest.mark.parametrize("tls", [{"ca": "absent.pem"}, {"certificate": "edge.yaml"}])
def test_it_names_a_certificate_that_cannot_be_loaded(tmp_path, model, tls):
    config = Daemon(tmp_path, "mqtts://127.0.0.1", {"a": {"model": model}}, broker={"tls": tls}).config
    assert next(iter(tls.values())) in spectrawatch("check", config, status=1).stderr
