import io
import socket
import time

import pytest

from spectrawatch.base.log import Log
from spectrawatch.mqtt.connection import Connection, Network
from spectrawatch.mqtt.settings import BrokerSettings

ACCEPT_WITH_A_KEEP_ALIVE_OF_ONE_SECOND = b"\x20\x06\x00\x00\x03\x13\x00\x01"
MESSAGE = b"\x30\x05\x00\x01t\x00x"


@pytest.mark.parametrize("sending", [True, False])
def test_a_broker_that_answers_no_ping_is_kept_only_while_it_sends_messages(sending):
    with socket.create_server(("127.0.0.1", 0)) as server:
        network = Network(BrokerSettings(f"mqtt://127.0.0.1:{server.getsockname()[1]}"), Log(io.StringIO()))
        connection = Connection(network, "client", lambda: connection.read())
        with server.accept()[0] as broker:
            broker.sendall(ACCEPT_WITH_A_KEEP_ALIVE_OF_ONE_SECOND)
            deadline = time.monotonic() + (3 if sending else 30)
            while time.monotonic() < deadline and not connection.cause:
                broker.sendall(MESSAGE * sending)
                network.poll(0.05)
                connection.tick(time.monotonic())
                time.sleep(0.05)
            assert connection.cause == ("" if sending else "Keep alive timeout")
            connection.close()
