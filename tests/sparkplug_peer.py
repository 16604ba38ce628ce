"""pysparkplug as a Sparkplug B gateway. It needs an old paho, so it runs in an environment of its own.

Run as a program there, this file answers each line of JSON with a line of JSON.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

PYTHON = Path(sys.prefix, "pysparkplug", "bin", "python")


class Peer(subprocess.Popen):
    """The running program."""

    def __init__(self):
        super().__init__([PYTHON, "-I", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, **request):
        print(json.dumps(request), file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())


class Gateway:
    """The edge node `gateway` of the group `plant`. Each method gives a topic and a payload.

    A metric is a name and a value, with a dict of further `pysparkplug.Metric` fields if it needs any.
    """

    def __init__(self, peer, device="nir"):
        self.peer, self.device, self.seq, self.time = peer, device, -1, int(time.time() * 1000)
        self.metrics = {"Spectrum": (0, "FLOAT_ARRAY"), "Lot": (1, "STRING"), "Dark": (2, "FLOAT_ARRAY")}
        """The alias and the datatype of each."""

    def topic(self, kind, device=None):
        return f"spBv1.0/plant/{kind}/gateway" + (f"/{device or self.device}" if kind[0] == "D" else "")

    def node_birth(self, bd_seq=0):
        self.seq = -1
        return self._message("NBirth", [{"name": "bdSeq", "datatype": "INT64", "value": bd_seq}])

    def node_death(self, bd_seq=0):
        metric = {"name": "bdSeq", "datatype": "INT64", "value": bd_seq}
        return self.topic("NDEATH"), bytes.fromhex(self.peer.ask(kind="NDeath", metrics=[metric]))

    def birth(self, **values):
        metrics = [self._metric(name, values.get(name), {"name": name}) for name in self.metrics]
        return self._message("DBirth" if self.device else "NBirth", metrics)

    def death(self, device=None):
        return self._message("DDeath", [], device)

    def data(self, *metrics, device=None, datatypes=False):
        metrics = [self._metric(*metric) for metric in metrics]
        return self._message("DData" if self.device else "NData", metrics, device, datatypes)

    def _metric(self, name, value, more=None):
        alias, datatype = self.metrics[name]
        value = value.tolist() if hasattr(value, "tolist") else value
        return {"alias": alias, "datatype": datatype, "value": value, **(more or {})}

    def _message(self, kind, metrics, device=None, datatypes=False):
        self.seq, self.time = (self.seq + 1) % 256, self.time + 1
        text = self.peer.ask(
            kind=kind, metrics=metrics, seq=self.seq, timestamp=self.time, datatypes=datatypes
        )
        return self.topic(kind.upper(), device), bytes.fromhex(text)


def _answer(kind, metrics=(), seq=None, timestamp=None, datatypes=False, decode=None):
    import pysparkplug

    def metric(datatype, quality=None, **fields):
        fields = {"timestamp": None, "name": None, **fields}
        return pysparkplug.Metric(datatype=pysparkplug.DataType[datatype], **fields)

    message = getattr(pysparkplug, kind)
    if decode:
        return [[m.name, m.datatype.name, m.value] for m in message.decode(bytes.fromhex(decode)).metrics]
    if kind == "NDeath":
        return message(timestamp, metric(**metrics[0])).encode().hex()
    if kind == "DDeath":
        return message(timestamp, seq).encode().hex()
    content = message(timestamp, seq, tuple(metric(**m) for m in metrics)).encode(include_dtypes=datatypes)
    # pysparkplug's classes have no properties, but its protobuf description has.
    payload = pysparkplug._protobuf.Payload.FromString(content)
    for given, encoded in zip(metrics, payload.metrics, strict=True):
        if "quality" in given:
            encoded.properties.keys.append("Quality")
            encoded.properties.values.add(type=3, int_value=given["quality"])
    return payload.SerializeToString().hex()


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(_answer(**json.loads(line))), flush=True)
