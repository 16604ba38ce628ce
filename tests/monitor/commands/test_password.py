import io

import pytest

from spectrawatch.commands import password
from spectrawatch.config.passwords import matches
from spectrawatch.errors import UserError

TYPED = "caf\N{LATIN SMALL LETTER E WITH ACUTE} au lait"


def pipe(monkeypatch, encoding):
    saved = io.BytesIO(f"{TYPED}\r\n".encode(encoding))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(saved, "utf-8", "surrogateescape"))
    password.run(None)


def test_a_password_saved_with_a_byte_order_mark_matches_the_typed_one(monkeypatch, capsys):
    pipe(monkeypatch, "utf-8-sig")
    assert matches(TYPED, capsys.readouterr().out.strip())


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_password_in_another_encoding_is_refused(monkeypatch, encoding):
    with pytest.raises(UserError, match="UTF-8"):
        pipe(monkeypatch, encoding)
