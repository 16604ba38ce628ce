"""An MQTT client with the login and the TLS that the settings ask for."""

import os
import socket
import ssl
from typing import Any, NamedTuple

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from spectrawatch.errors import UserError
from spectrawatch.mqtt.settings import BrokerSettings, TlsSettings


class Secrets(NamedTuple):
    """The password and the certificates."""

    password: str | None
    tls: ssl.SSLContext | None

    @classmethod
    def read(cls, settings: BrokerSettings) -> "Secrets":
        """Read them from their files or the environment. Raises a UserError for one that is unusable."""
        secure = settings.scheme == "mqtts"
        return cls(_password(settings), _tls_context(settings.tls or TlsSettings()) if secure else None)


def new_client(settings: BrokerSettings, secrets: Secrets, client_id: str, keep: bool = False) -> mqtt.Client:
    """A client that is not yet connected. With `keep`, an MQTT 3.1.1 broker keeps its session."""
    client = mqtt.Client(
        CallbackAPIVersion.VERSION2,
        client_id,
        clean_session=None if settings.mqtt5 else not keep,
        protocol=mqtt.MQTTv5 if settings.mqtt5 else mqtt.MQTTv311,
        reconnect_on_failure=False,
    )
    if settings.username:
        client.username_pw_set(settings.username, secrets.password)
    if secrets.tls:
        client.tls_set_context(secrets.tls)
    client.on_socket_open = _send_at_once
    return client


def _send_at_once(_client: mqtt.Client, _userdata: object, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _password(settings: BrokerSettings) -> str | None:
    if settings.password_file:
        try:
            return settings.password_file.read_text("utf-8-sig").rstrip("\r\n")
        except OSError as error:
            raise UserError(f"cannot read the password file {error.filename}: {error.strerror}") from None
        except UnicodeError:
            raise UserError(f"save the password file {settings.password_file} as UTF-8") from None
    if settings.password_env and settings.password_env not in os.environ:
        # Its name is left out, in case the password itself was written there.
        raise UserError("the environment variable that is named for the password is not set")
    return os.environ[settings.password_env] if settings.password_env else None


def _tls_context(tls: TlsSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=tls.ca)
    except OSError as error:
        raise UserError(f"cannot load the CA certificate {tls.ca}: {error.strerror}") from None
    if tls.ca:
        # From Python 3.13 the default also demands extensions that a CA made by Mosquitto's recipe lacks.
        # The chain, the dates and the host name are still verified.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if tls.certificate:
            # The empty passphrase keeps OpenSSL from prompting for one.
            context.load_cert_chain(tls.certificate, tls.key, "")
    except OSError as error:
        raise UserError(
            f"cannot load the certificate {tls.certificate} with the key {tls.key or 'in it'}, "
            f"which must be PEM with no passphrase: {error.strerror}"
        ) from None
    return context
