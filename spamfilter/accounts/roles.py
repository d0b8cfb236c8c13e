"""What a folder is for, by its name or by what an IMAP server says of it."""

import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Literal

from imapclient import imap_utf7

from spamfilter.mailboxes.base import Mailbox
from spamfilter.mailboxes.imap import ImapMailbox

Role = Literal["inbox", "filed", "junk", "trash", "outgoing", "view", "unclear"]

# RFC 6154 and RFC 8457.
_SPECIAL_USES: dict[str, Role] = {
    r"\trash": "trash",
    r"\junk": "junk",
    r"\sent": "outgoing",
    r"\drafts": "outgoing",
    r"\all": "view",
    r"\flagged": "view",
    r"\important": "view",
}
_NAMES: dict[Role, str] = {
    "inbox": "inbox",
    "trash": "trash|bin|deleted( items| messages)?|expunged|papierkorb|gelöschte (elemente|objekte)"
    "|corbeille|éléments supprimés|papelera|elementos eliminados|cestino|posta eliminata|lixeira"
    "|prullenbak|verwijderde items|papperskorg(en)?|kosz|корзина|удал[её]нные|ゴミ箱|已删除(邮件)?",
    "junk": "(junk|spam|bulk)([ _-]?(e-?)?mail)?|spamverdacht|(courrier )?indésirables?|pourriels?"
    "|(correo )?no deseado|posta indesiderata|lixo eletrônico|ongewenste e-mail|skräppost|спам"
    "|迷惑メール|垃圾邮件",
    "outgoing": "sent([ _-]?(items|messages|mail))?(-.*)?|drafts?|outbox|unsent messages|templates"
    "|postponed|gesendet(e (elemente|objekte))?|entwürfe|(éléments |messages )?envoyés|brouillons"
    "|(elementos )?enviados|borradores|(posta )?inviata|bozze|отправленные|черновики",
    "view": "all mail|starred|important",
    # Such as Unsure, Not spam, probably-spam or a mailing list about spam.
    "unclear": ".*(spam|junk|unsure|quarantine|virus|phish).*",
}


def role_of(levels: Sequence[str], special_uses: Collection[str] = ()) -> Role:
    """Judge by the folder's name and its parents': a folder in Trash was deleted with it."""
    for use, role in _SPECIAL_USES.items():
        if use in special_uses:
            return role
    names = [unicodedata.normalize("NFC", level).lower() for level in levels] or [""]
    *parents, own = [_role_by_name(name) for name in names]
    if "trash" in parents:
        return "trash"
    if own == "filed" and "junk" in parents:
        return "unclear"  # As often "Spam/mistakes" as "Spam/2024".
    return "outgoing" if "outgoing" in parents else own


def _role_by_name(name: str) -> Role:
    return next((role for role, names in _NAMES.items() if re.fullmatch(names, name)), "filed")


def local_levels(relative_path: str) -> list[str]:
    """Split a path into folder names: `.Lists.Python` and `Lists.sbd/Python` give the same two."""
    if "&" in relative_path:
        # Maildir++ keeps names as IMAP spells them; other stores take & literally.
        with suppress(UnicodeError):
            relative_path = imap_utf7.decode(relative_path.encode("ascii"))
    return [level for level in re.split(r"[./]", relative_path) if level not in ("", "sbd", "mbox")]


def is_trash(mailbox: Mailbox) -> bool:
    if isinstance(mailbox, ImapMailbox):
        folder = mailbox.describe()
        return role_of(folder.levels, folder.special_uses) == "trash"
    *parents, leaf = mailbox.name.split(os.sep)
    nested = [parent for parent in parents if parent.endswith((".sbd", ".mbox"))]
    return role_of(local_levels("/".join([*nested, leaf]))) == "trash"
