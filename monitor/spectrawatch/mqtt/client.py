"""An MQTT client with the login and the TLS that the settings ask for."""

import os
import socket
import ssl
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from spectrawatch.errors import UserError
from spectrawatch.mqtt.settings import BrokerSettings, TlsSettings


def new_client(settings: BrokerSettings, session: str | None = None) -> mqtt.Client:
    """With a `session`, the broker remembers the client, which acknowledges its messages itself.

    Secrets are read anew for each client, so a renewed password or certificate needs no restart.
    """
    client = mqtt.Client(
        CallbackAPIVersion.VERSION2,
        session or f"spectrawatch-{os.urandom(5).hex()}",
        clean_session=None if settings.mqtt5 else session is None,
        protocol=mqtt.MQTTv5 if settings.mqtt5 else mqtt.MQTTv311,
        reconnect_on_failure=False,
        manual_ack=session is not None,
    )
    if settings.username:
        client.username_pw_set(settings.username, _password(settings))
    if settings.scheme == "mqtts":
        client.tls_set_context(_tls_context(settings.tls or TlsSettings()))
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
