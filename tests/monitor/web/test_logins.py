import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from spectrawatch.config import passwords
from spectrawatch.config.passwords import accounts, hash_password
from spectrawatch.config.schema import HttpSettings
from spectrawatch.errors import UserError
from spectrawatch.web import logins
from spectrawatch.web.logins import FREE_GUESSES, SESSION_SECONDS, Logins, ThrottledError, is_private_path

USERS = {"asha": hash_password("caf\N{LATIN SMALL LETTER E WITH ACUTE} au lait", rounds=1)}
USERS["ben"] = USERS["asha"]
ACCOUNTS = accounts(USERS, {})
RIGHT = "cafe\N{COMBINING ACUTE ACCENT} au lait"


class Door:
    def __init__(self):
        self.now = 0.0
        self.logins = Logins(lambda: self.now)

    def guess(self, name, password="wrong", device=""):
        """The login, None, or the seconds to wait."""
        try:
            return self.logins.log_in(ACCOUNTS, name, password, device)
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
    assert door.logins.user(ACCOUNTS, door.guess("asha", RIGHT).token) == "asha"
    assert [door.guess("asha") for _ in range(5)] == [None] * 5


def test_guesses_at_many_names_cost_no_hash_and_delay_no_user_and_free_none(door, monkeypatch):
    monkeypatch.setattr(logins, "MOST_UNKNOWN_NAMES", 10)
    for _ in range(FREE_GUESSES):
        door.guess("ben")
    with monkeypatch.context() as patched:
        patched.setattr(passwords, "matches", None)
        assert {door.guess(f"user{number}", RIGHT) for number in range(200)} == {None}
    assert door.guess("asha", RIGHT).token
    assert door.guess("ben", RIGHT) == 15


def test_guesses_at_a_name_do_not_delay_its_user_in_a_browser_known_from_before_a_restart(door):
    own, of_ben = (Door().guess(name, RIGHT).device for name in ("asha", "ben"))
    for _ in range(FREE_GUESSES):
        door.guess("asha")
    assert door.guess("asha", RIGHT, own).device == own
    assert [door.guess("asha", RIGHT, other) for other in ("", of_ben, f"0{own}", "\xe9:")] == [15] * 4
    assert [door.guess("asha", "wrong", own) for _ in range(6)] == [None] * 5 + [15]


def test_guesses_sent_at_once_are_all_counted(door):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(door.guess, ["asha"] * 50)).count(None) == FREE_GUESSES


@pytest.mark.parametrize("meanwhile", [{}, {"asha": hash_password("another one", 1)}])
def test_a_session_does_not_come_back_with_its_user_or_its_password(door, meanwhile):
    token = door.guess("asha", RIGHT).token
    assert door.logins.user(accounts({"asha": USERS["asha"]}, ACCOUNTS), token) == "asha"
    assert door.logins.user(accounts(USERS, accounts(meanwhile, ACCOUNTS)), token) is None


def test_a_session_ends_by_time_and_by_logout(door):
    timed, left = (door.guess("asha", RIGHT).token for _ in range(2))
    door.logins.log_out(left)
    assert (door.logins.user(ACCOUNTS, timed), door.logins.user(ACCOUNTS, left)) == ("asha", None)
    door.now += SESSION_SECONDS
    assert door.logins.user(ACCOUNTS, timed) is None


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
