"""Passwords in a keyring, tokens, and the table of providers. No provider is contacted."""

import keyring
import pytest
from keyring.backends import fail

from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.mailboxes import LoginRefusedError, TokenRefusedError, open_mailbox
from spamfilter.mailboxes.imap import passwords
from spamfilter.mailboxes.imap.address import parse_address
from spamfilter.mailboxes.imap.providers import account_of, provider_at
from tests.support.dovecot import PASSWORD
from tests.support.keyrings import MemoryKeyring


@pytest.fixture
def ring():
    keyring.set_keyring(ring := MemoryKeyring())
    yield ring
    keyring.set_keyring(fail.Keyring())


def log_in(url, **settings):
    with open_mailbox(url, "", Config(**settings)) as mailbox:
        return mailbox.listing()


def test_a_password_is_kept_and_used(dovecot, user, ring):
    url = dovecot.url(user)
    account, _ = parse_address(url)
    passwords.keep_password(account, PASSWORD)
    assert log_in(url) == []
    with pytest.raises(LoginRefusedError):
        log_in(url, imap_password_command="echo the command comes first")
    with pytest.raises(ConfigError, match="needs a password"):
        log_in(dovecot.url("another"))


def test_a_locked_or_missing_keyring_is_named(dovecot, user, ring):
    ring.is_locked = True
    with pytest.raises(ConfigError, match=r"needs a password.*It is locked"):
        log_in(dovecot.url(user))
    keyring.set_keyring(fail.Keyring())
    assert not passwords.has_keyring()
    with pytest.raises(ConfigError, match="no system keyring"):
        passwords.keep_password(parse_address(dovecot.url(user))[0], PASSWORD)


def test_a_refused_token_is_not_a_refused_password(dovecot, user):
    with pytest.raises(TokenRefusedError):
        log_in(dovecot.url(user), imap_token_command="echo expired")


@pytest.mark.parametrize(
    ("address", "host", "needs"),
    [
        ("me@GMail.com", "imap.gmail.com", "app password"),
        ("me+x@hotmail.co.uk", "outlook.office365.com", "token"),
        ("me@me.com", "imap.mail.me.com", "app password"),
        ("me@fastmail.fm", "imap.fastmail.com", "app password"),
        ("me@yahoo.de", "imap.mail.yahoo.com", "app password"),
    ],
)
def test_the_large_providers(address, host, needs):
    assert account_of(address).url() == f"imaps://{address.lower()}@{host}/"
    assert provider_at(host).needs == needs


@pytest.mark.parametrize(
    "domain", ["example.org", "gmail.com.example.org", "yahoo.co.jp", "live.io"]
)
def test_no_server_is_guessed(domain):
    with pytest.raises(ConfigError, match=f"imaps://me@{domain}@SERVER"):
        account_of(f"me@{domain}")


def test_a_missing_password_comes_with_the_providers_advice(ring):
    with pytest.raises(ConfigError, match="Gmail needs an app password"):
        passwords.find_secret(account_of("me@gmail.com"), Config())


def test_each_account_gets_its_own_kind_of_secret(ring):
    def secret(account, **commands):
        found = passwords.find_secret(account, Config(**commands))
        return found.text, found.is_token

    gmail, microsoft = account_of("me@gmail.com"), account_of("me@outlook.com")
    own, _ = parse_address("imaps://me@mail.example.org")
    both = {"imap_token_command": "echo token", "imap_password_command": "echo word"}
    assert secret(gmail, **both) == ("word", False)
    assert secret(microsoft, **both) == secret(own, **both) == ("token", True)
    assert secret(own, **both | {"imap_token_command": "true"}) == ("word", False)
    assert secret(gmail, imap_token_command="echo token") == ("token", True)
    passwords.keep_password(gmail, "kept")
    assert secret(gmail, imap_token_command="echo token") == ("kept", False)
    with pytest.raises(ConfigError, match="Microsoft needs an OAuth2 token"):
        secret(microsoft, imap_password_command="echo word")


@pytest.mark.parametrize(("typed", "sent"), [("word", "word"), ("", "token")])
def test_a_new_account_is_asked_before_it_gets_anothers_token(ring, monkeypatch, typed, sent):
    monkeypatch.setattr(passwords, "_typed", {})
    monkeypatch.setattr(passwords, "_ask", lambda *_: typed)
    gmail, config = account_of("me@gmail.com"), Config(imap_token_command="echo token")
    passwords.offer_to_type(gmail, config)
    assert passwords.find_secret(gmail, config).text == sent
