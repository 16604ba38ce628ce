"""The daemon's peer: paho's own loop with one model call a message, and no validation, alarms or journal.

It reads the daemon's configuration. Given a file of spectra and a number of components too, it uses ddsimca.
"""

import json
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import yaml
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from prometheus_client import Counter, Histogram, start_http_server


def graph_scorer(folder):
    import onnxruntime

    one_thread = onnxruntime.SessionOptions()
    one_thread.intra_op_num_threads = 1
    graph = onnxruntime.InferenceSession(Path(folder, "model.onnx"), one_thread)
    (source,), wanted = graph.get_inputs(), [graph.get_outputs()[0].name]
    name, precision = source.name, "f8" if "double" in source.type else "f4"
    return lambda values: graph.run(wanted, {name: np.array([values], precision)})[0].item()


def ddsimca_scorer(file, components):
    import pandas as pd

    from peers import fit_ddsimca

    model = fit_ddsimca(np.load(file), int(components))
    return lambda values: model.predict(pd.DataFrame(np.array([values]))).F[0, -1].item()


def serve(settings, *ddsimca):
    ((name, line),) = settings["lines"].items()
    score = ddsimca_scorer(*ddsimca) if ddsimca else graph_scorer(line["model"])
    count, duration = Counter("scored", "Readings."), Histogram("scoring_seconds", "Time a reading.")
    broker, http = urlsplit(settings["broker"]["url"]), urlsplit(f"//{settings['http']['listen']}")
    client = Client(CallbackAPIVersion.VERSION2, settings["name"], protocol=MQTTv5)

    @client.message_callback()
    def answer(_client, _userdata, message):
        with duration.time():
            reading = json.loads(message.payload)
            verdict = {"id": reading["id"], "distance": score(reading["spectrum"])}
            client.publish(f"spectrawatch/{name}/verdict", json.dumps(verdict), qos=1)
        count.inc()

    client.max_inflight_messages_set(0)
    client.on_subscribe = lambda *_: start_http_server(http.port, http.hostname)
    client.connect(broker.hostname, broker.port)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    client.subscribe(line["topic"], qos=1)
    client.loop_forever()


if __name__ == "__main__":
    serve(yaml.safe_load(Path(sys.argv[1]).read_text()), *sys.argv[2:])
