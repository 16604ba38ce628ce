"""Brokers that behave unlike Mosquitto: a real RabbitMQ, and a relay that changes what Mosquitto says."""

import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

from plant import Process, free_port, wait_for


class RabbitMq(Process):
    """A node of its own, with MQTT as its only service. It and its port mapper listen on loopback."""

    def __init__(self, server, folder):
        super().__init__([server], folder / "rabbitmq.log")
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        (folder / "plugins").write_text("[rabbitmq_mqtt].\n")
        settings = ["listeners.tcp = none", f"mqtt.listeners.tcp.1 = 127.0.0.1:{self.port}"]
        settings += ["distribution.listener.interface = 127.0.0.1", "log.console = true"]
        (folder / "rabbitmq.conf").write_text("\n".join(settings) + "\n")
        # conda-forge keeps Erlang in the same prefix.
        prefix = next(p for p in Path(server).resolve().parents if (p / "lib/erlang").is_dir())
        self._environment = {
            "PATH": f"{prefix}/bin:{prefix}/lib/erlang/bin:{os.environ['PATH']}",
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "store"),
            "RABBITMQ_LOG_BASE": str(folder),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+S 1:1 +sbwt none",
        }
        self._mapper = Process(["epmd"], folder / "epmd.log")

    def __enter__(self):
        self._mapper.spawn(env=self._environment)
        self.spawn(env=self._environment, start_new_session=True)
        try:
            wait_for(lambda: self.process.poll() is not None or "startup complete" in self.log, 180)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, 9)
        self.process.wait()
        self._mapper.kill()


def packets(connection):
    """Each MQTT packet that comes from a socket, as its first byte, its length bytes and its body."""
    stream = connection.makefile("rb")
    while first := stream.read(1):
        size = stream.read(1)
        while size and size[-1] > 127:
            size += stream.read(1)
        length = sum((byte & 127) << 7 * place for place, byte in enumerate(size))
        yield first[0], size, stream.read(length)


class Relay:
    """Passes packets between clients and a broker.

    `to_client(first, body)` gives the first byte and the body, of the same length, to pass on.
    `to_broker(first, body)` may give a packet that answers the client in the broker's place.
    """

    def __init__(self, port, to_client=lambda *packet: packet, to_broker=lambda *_: None):
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self._port, self._to_client, self._to_broker = port, to_client, to_broker
        self.silent = False
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._server.accept()[0]
                broker = socket.create_connection(("127.0.0.1", self._port))
                for way in (self._up, self._down):
                    threading.Thread(target=way, args=(client, broker), daemon=True).start()

    def _up(self, client, broker):
        with suppress(OSError):
            for first, size, body in packets(client):
                if answer := self._to_broker(first, body):
                    client.sendall(answer)
                else:
                    broker.sendall(bytes([first]) + size + body)
        # While `silent`, the broker is not told that a client has gone, as after a power cut.
        if not self.silent:
            with suppress(OSError):
                broker.shutdown(socket.SHUT_WR)

    def _down(self, client, broker):
        with client, broker:
            with suppress(OSError):
                for first, size, body in packets(broker):
                    first, body = self._to_client(first, body)
                    client.sendall(bytes([first]) + size + body)
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
