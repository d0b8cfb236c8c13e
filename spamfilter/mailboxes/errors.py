"""The faults of a mailbox that call for different answers."""

from spamfilter.errors import MailboxError


class NotMailError(MailboxError):
    """These bytes cannot be read as mail, and trying again will not change that."""


class LoginRefusedError(MailboxError):
    """The server refused the password. Sending it again can get the account locked."""


class TokenRefusedError(MailboxError):
    """The server refused the access token. Tokens expire, so a later one may work."""


class ServerUnavailableError(MailboxError):
    """The server is out of reach or busy. The same call may work later."""


ACCOUNT_ERRORS = LoginRefusedError, TokenRefusedError, ServerUnavailableError
"""Those that fail every folder of an account alike."""


class CalledOffError(Exception):
    """Another thread has called off the work on an account. Nothing is wrong with the account."""
