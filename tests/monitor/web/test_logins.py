import hashlib

import pytest

from spectrawatch.config import passwords
from spectrawatch.config.passwords import hash_password
from spectrawatch.config.schema import HttpSettings
from spectrawatch.errors import UserError
from spectrawatch.web.logins import GUESSES_A_MINUTE, SESSION_SECONDS, Logins, ThrottledError, is_private_path

USERS = {"asha": hash_password("caf\N{LATIN SMALL LETTER E WITH ACUTE} au lait", rounds=1)}
RIGHT = "cafe\N{COMBINING ACUTE ACCENT} au lait"


class Door:
    def __init__(self):
        self.now = 0.0
        self.logins = Logins(lambda: self.now)

    def guess(self, name, password="wrong"):
        """The token, None, or the seconds to wait."""
        try:
            return self.logins.log_in(USERS, name, password)
        except ThrottledError as error:
            return error.seconds


@pytest.fixture
def door(monkeypatch):
    monkeypatch.setattr(passwords, "NOBODY", USERS["asha"])
    return Door()


def test_a_hash_is_salted_pbkdf2():
    _, rounds, salt, digest = (hashed := hash_password("correct horse", 10)).split(":")
    assert hashlib.pbkdf2_hmac("sha256", b"correct horse", bytes.fromhex(salt), int(rounds)).hex() == digest
    assert hashed != hash_password("correct horse", 10)
    with pytest.raises(UserError, match="8 to 200 characters"):
        hash_password("short")


def test_a_plain_password_in_the_configuration_is_refused_and_not_repeated():
    with pytest.raises(UserError, match="spectrawatch password") as refusal:
        HttpSettings(users={"asha": "correct horse"})
    assert "horse" not in str(refusal.value)


@pytest.mark.parametrize("name", ["asha", "nobody"])
def test_a_day_allows_about_a_hundred_guesses_at_a_name_known_or_not(door, name):
    guesses = 0
    while door.now < 86_400:
        wait = door.guess(name)
        guesses, door.now = guesses + (wait is None), door.now + (wait or 0)
    assert 96 <= guesses <= 110


def test_the_right_password_waits_too_and_then_clears_the_count(door):
    assert [door.guess("asha") for _ in range(5)] == [None] * 5
    assert door.guess("asha", RIGHT) == 15
    door.now += 15
    assert door.logins.user(USERS, door.guess("asha", RIGHT)) == "asha"
    assert [door.guess("asha") for _ in range(5)] == [None] * 5


def test_guesses_at_many_names_are_limited_together(door):
    answers = [door.guess(f"user{number}", RIGHT) for number in range(GUESSES_A_MINUTE + 1)]
    assert answers == [None] * GUESSES_A_MINUTE + [60]


def test_a_session_ends_by_time_by_logout_and_with_a_new_password(door):
    timed, left, changed = (door.guess("asha", RIGHT) for _ in range(3))
    door.logins.log_out(left)
    assert (door.logins.user(USERS, timed), door.logins.user(USERS, left)) == ("asha", None)
    assert door.logins.user({"asha": hash_password("another one", 1)}, changed) is None
    door.now += SESSION_SECONDS
    assert door.logins.user(USERS, timed) is None


@pytest.mark.parametrize(
    ("peer", "origin", "private"),
    [
        ("127.0.0.1", None, True),
        ("::1", "http://localhost:9464", True),
        ("::ffff:127.0.0.1", "https://plant.example", True),
        ("127.0.0.1", "http://plant.example", False),
        ("127.0.0.1", "null", False),
        ("192.0.2.7", "https://plant.example", False),
        ("192.0.2.7", "http://localhost", False),
        ("198.51.100.9", "https://plant.example", True),
        ("198.51.100.9", "http://plant.example", False),
    ],
)
def test_a_password_may_come_only_by_a_path_that_is_private_throughout(peer, origin, private):
    assert is_private_path(peer, origin, ["198.51.100.0/24"]) is private
