"""Which of the folders that a user names can be followed, and a sample of what they taught."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from spamfilter.accounts.roles import is_trash
from spamfilter.accounts.state import Folder
from spamfilter.config import Config
from spamfilter.engine.spam_filter import SpamFilter
from spamfilter.errors import ConfigError
from spamfilter.mailboxes import open_mailbox
from spamfilter.mailboxes.files import Stream
from spamfilter.message.identity import identity
from spamfilter.results import Label

SAMPLE_MESSAGES = 2000


class Choice(NamedTuple):
    follow: dict[str, Label]
    """By mailbox name."""
    trash: list[str]
    """Left out: people delete both ham and spam."""


def check_folders(paths: Iterable[tuple[str, Label]], home: str, config: Config) -> Choice:
    """Open each folder, so that a mistyped one is refused rather than remembered."""
    choice = Choice({}, [])
    for path, label in paths:
        with open_mailbox(path, home, config) as mailbox:
            if isinstance(mailbox, Stream):
                raise ConfigError(f"{path} can be read only once. Give it to `spamfilter train`.")
            if is_trash(mailbox):
                choice.trash.append(mailbox.name)
            elif choice.follow.setdefault(mailbox.name, label) != label:
                raise ConfigError(f"{mailbox.name} is given as both ham and spam.")
    return choice


def sample_mail(
    spam_filter: SpamFilter, sizes: Mapping[Folder, int], label: Label
) -> Iterator[bytes]:
    """Yield learned mail of a label, from each of its folders in proportion."""
    sizes = {folder: size for folder, size in sizes.items() if folder.label == label and size}
    for folder, size in sizes.items():
        share = math.ceil(SAMPLE_MESSAGES * size / sum(sizes.values()))
        with open_mailbox(folder.name, spam_filter.home, spam_filter.config) as mailbox:
            for mail in mailbox.read([listed.key for listed in mailbox.listing()[-share:]]):
                if spam_filter.labels([identity(mail.raw)]) == [label]:
                    yield mail.raw
