"""What mail programs and providers call their special folders, and Gmail its labels."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal

Role = Literal[
    "inbox", "filed", "junk", "trash", "sent", "outgoing", "view", "not mail", "account", "unclear"
]

# RFC 6154 and RFC 8457.
_SPECIAL_USES: dict[str, Role] = {
    r"\trash": "trash",
    r"\junk": "junk",
    r"\sent": "sent",
    r"\drafts": "outgoing",
    r"\all": "view",
    r"\flagged": "view",
    r"\important": "view",
}
_TRASH = (
    "trash( can)?|bin|recycle bin|wastebasket|deleted([ _-]?(items|messages|mail))?|expunged"
    "|papierkorb|gelöscht(e (elemente|objekte|nachrichten))?|corbeille|éléments supprimés"
    "|papelera|elementos eliminados|cestino|posta eliminata|lixeira|lixo"
    "|itens (excluídos|eliminados)|prullen(bak|mand)|verwijderde (items|berichten)"
    "|papperskorg(en)?|borttag(et|na objekt)|papirkurv|slettet post|slettede elementer|roskakori"
    "|poistetut|kosz|elementy usunięte|koš|kôš|odstraněná pošta|kuka|törölt elemek|coș de gunoi"
    "|çöp kutusu|silinmiş öğeler|корзина|удал[её]нные|кошик|видалені|κάδος απορριμμάτων"
    "|διαγραμμένα|אשפה|المهملات|ゴミ箱|ごみ箱|削除済み(アイテム)?|已删除(邮件)?|废件箱|垃圾桶"
    "|刪除的郵件|휴지통|지운 편지함|thùng rác|ถังขยะ"
)
_JUNK = (
    "(junk|spam|bulk)([ _-]?(e-?)?mail)?|spamverdacht|unerwünscht|(courrier )?indésirables?"
    "|pourriels?|(correo )?no deseado|(posta )?indesiderata|lixo eletr[ôó]nico"
    "|ongewenste? ?(e-mail|berichten)?|skräppost|søppelpost|uønsket (e-?)?(post|mail)|roskaposti"
    "|wiadomości-śmieci|nevyžádaná pošta|nevyžiadaná pošta|levélszemét|e-mail nedorit"
    "|(gereksiz|istenmeyen|önemsiz) e-?posta|спам|нежелательная почта|небажана пошта"
    "|ανεπιθύμητ(α|η αλληλογραφία)|ספאם|דואר זבל|الرسائل غير المرغوب فيها|迷惑メール"
    "|垃圾邮件|垃圾郵件|垃圾箱|스팸함|스팸메일함|정크 메일|thư rác|จดหมายขยะ"
)
# The first that matches the whole name counts.
_NAMES: dict[Role, str] = {
    "inbox": "inbox",
    "trash": rf"({_TRASH})([ _-]?\(?\d+\)?)?",
    "junk": rf"({_JUNK})([ _-]?\(?\d\)?)?",
    "sent": "sent([ _-]?(items|messages|mail))?(-.*)?|gesendet(e (elemente|objekte))?"
    "|(éléments |messages )?envoyés|(elementos |itens )?enviados|(posta )?inviata"
    "|verzonden( items)?|skickat|sendt( post|e elementer)?|lähetetyt|(elementy )?wysłane"
    "|odeslan(é|á pošta)|отправленные|надіслані|送信済み(アイテム|メール)?|已发送(邮件)?|寄件備份"
    "|보낸 ?편지함",
    "outgoing": "drafts?|outbox|unsent messages|templates|postponed|scheduled|entwürfe|postausgang"
    "|brouillons|boîte d'envoi|borradores|bandeja de salida|rascunhos|bozze|concepten|utkast"
    "|kladder|luonnokset|wersje robocze|koncepty|черновики|исходящие|чернетки|下書き|草稿箱?",
    "view": "all mail|starred|important",
    # Exchange lists these over IMAP, with a stub of an error message for each item.
    "not mail": "calendar|(suggested )?contacts|tasks|notes|journal|sync issues|rss feeds"
    "|rss subscriptions|conversation history|kalender|kontakte|aufgaben|notizen"
    "|synchronisierungsprobleme|calendrier|tâches|problèmes de synchronisation|calend[aá]rio"
    "|conta[c]?tos|tareas|tarefas|notas|contatti|attività|agenda|contactpersonen|taken|notities"
    "|kontakter|uppgifter|oppgaver|opgaver|kalenteri|yhteystiedot|tehtävät|kalendarz|kontakty"
    "|zadania|календарь|контакты|задачи|заметки|予定表|連絡先|タスク|日历|联系人|任务",
    # Such as Unsure, Not spam, Old Trash or a mailing list about spam.
    "unclear": rf".*(spam|junk|unsure|quarant|virus|phish|trash|\b({_TRASH}|{_JUNK})\b).*",
}


def role_of(levels: Sequence[str], special_uses: Collection[str] = ()) -> Role:
    """Judge by the folder's name and its parents': a folder in Trash was deleted with it."""
    for use, role in _SPECIAL_USES.items():
        if use in special_uses:
            return role
    *parents, own = [role_by_name(level) for level in levels or [""]]
    if "trash" in parents:
        return "trash"
    if own in ("filed", "inbox") and "junk" in parents:
        return "unclear"  # As often "Spam/mistakes" as "Spam/2024".
    if own in ("filed", "inbox") and "not mail" in parents[:1]:
        return "not mail"
    if own == "not mail" and set(parents) - {"inbox", "not mail"}:
        own = "filed"  # Only at the top is it the server's: "Work/Notes" is the user's.
    if own != "outgoing" and "sent" in parents:
        return "sent" if own in ("filed", "sent") else "outgoing"
    return "outgoing" if "outgoing" in parents else own


@lru_cache(maxsize=1024)
def role_by_name(name: str) -> Role:
    """Judge one level of a folder's name. Any that says nothing is a folder of filed mail."""
    name = _folded(name).strip()
    return next(
        (role for role, names in _NAMES.items() if re.fullmatch(_folded(names), name)), "filed"
    )


def _folded(text: str) -> str:
    # Turkish İ would otherwise keep its dot as a letter of its own.
    return unicodedata.normalize("NFC", text).casefold().replace("i\u0307", "i")
