from contextlib import closing
from http.client import HTTPConnection


def test_the_port_is_read_only_and_answers_only_to_local_names(plant, model):
    daemon, _ = plant.start(model=model)

    def status(method, path, **headers):
        with closing(HTTPConnection("127.0.0.1", daemon.port, timeout=10)) as connection:
            connection.request(method, path, headers=headers)
            return connection.getresponse().status

    assert [status(method, "/") for method in ("GET", "HEAD", "POST", "DELETE")] == [200, 200, 501, 501]
    assert (status("GET", "/../routes.py"), status("GET", "/live.json?line=absent")) == (404, 200)
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:9464", "[::1]:9464"):
        assert status("GET", "/live.json", Host=host) == 200
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:9464"):
        assert status("GET", "/live.json", Host=host) == status("GET", "/metrics", Host=host) == 403
