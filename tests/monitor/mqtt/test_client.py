"""Logins and TLS, on a real Mosquitto."""

import os
import socket
import ssl
import subprocess

import pytest

from made_up import good, spectrawatch
from plant import reading, wait_for
from spectrawatch.mqtt.settings import BrokerSettings, TlsSettings
from spectrawatch.mqtt.short_session import ShortSession


@pytest.fixture(scope="module")
def keys(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName="
    authority = ""  # as in Mosquitto's recipe, which gives a CA no key usage
    for name, more in {
        "ca": authority,
        "stranger": authority,
        "broker": f"{signed}IP:127.0.0.1",
        "edge": f"{signed}DNS:edge",
    }.items():
        make = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} {more}"
        files = f"-keyout {name}.key -out {name}.pem"
        subprocess.run([program("openssl"), *make.split(), *files.split()], cwd=folder, check=True)
    return folder


def secure_daemon(plant, model, keys, server="broker", ca="ca"):
    own = {"certfile": keys / f"{server}.pem", "keyfile": keys / f"{server}.key"}
    plant.start_broker(cafile=keys / "ca.pem", require_certificate="true", **own)
    tls = {"ca": keys / f"{ca}.pem", "certificate": keys / "edge.pem", "key": keys / "edge.key"}
    url = plant.broker.url.replace("mqtt:", "mqtts:")
    return plant.daemon({"a": {"model": model}}, broker={"url": url, "tls": tls})


def test_readings_flow_over_tls_with_a_private_ca_and_a_client_certificate(plant, model, keys):
    secure_daemon(plant, model, keys).start()
    client = plant.client(prepare=lambda c: c.tls_set(keys / "ca.pem", keys / "edge.pem", keys / "edge.key"))
    client.send(good(300))
    assert len(client.verdicts(300)) == 300


@pytest.mark.parametrize("wrong", [{"ca": "stranger"}, {"server": "edge"}])
def test_a_broker_of_another_ca_or_another_name_is_not_trusted(plant, model, keys, wrong):
    daemon = secure_daemon(plant, model, keys, **wrong).start(until="/healthz")
    wait_for(lambda: "CERTIFICATE_VERIFY_FAILED" in daemon.log)
    assert daemon.get("/readyz")[0] == 503


def test_a_wrong_password_is_loud_a_new_one_needs_no_restart_and_neither_leaks(plant, model):
    plant.start_broker(allow_anonymous="false", password_file=plant.passwords(edge="right-secret", us="pw"))
    (secret := plant.folder / "secret").write_text("wrong-secret\n")
    daemon = plant.daemon({"a": {"model": model}}, broker={"username": "edge", "password_file": "secret"})
    daemon.start(until="/healthz")
    shown = wait_for(lambda: "refused the login" in (text := daemon.get("/readyz")[1]) and text)
    assert daemon.metric("broker_refusals_total", action="login") >= 1
    secret.write_text("right-secret\r\n")
    wait_for(lambda: daemon.get("/readyz")[0] == 200)
    assert plant.client(login=("us", "pw")).ask(reading(good(1)[0], id="r"))["id"] == "r"
    shown += daemon.log + daemon.get("/metrics")[1] + spectrawatch("check", daemon.config).stdout
    assert "-secret" not in shown


def test_a_password_comes_from_the_environment(plant, model):
    plant.start_broker(allow_anonymous="false", password_file=plant.passwords(edge="pw"))
    daemon = plant.daemon({"a": {"model": model}}, broker={"username": "edge", "password_env": "EDGE_PW"})
    assert "not set" in spectrawatch("run", daemon.config, status=1).stderr
    daemon.start(env=os.environ | {"EDGE_PW": "pw"})


def test_a_ca_with_no_key_usage_is_trusted_where_python_s_default_is_strict(plant, keys, monkeypatch):
    usual = ssl.create_default_context

    def as_from_python_3_13(**options):
        context = usual(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_from_python_3_13)
    plant.start_broker(certfile=keys / "broker.pem", keyfile=keys / "broker.key")
    with socket.create_connection(("127.0.0.1", plant.broker.port)) as connection:
        strict = as_from_python_3_13(cafile=keys / "ca.pem")
        with pytest.raises(ssl.SSLCertVerificationError, match="key usage"):
            strict.wrap_socket(connection, server_hostname="127.0.0.1")
    url = plant.broker.url.replace("mqtt:", "mqtts:")
    with ShortSession(BrokerSettings(url, tls=TlsSettings(keys / "ca.pem"))) as session:
        session.publish("topic", b"confirmed")
