"""Mail from a chosen sender, with what a receiving server might report of it."""

from tests.support.mail import make_mail

BOSS = "boss@work.example"
SERVER = "mx.home.example"
RECEIVED = "Received: from out.example (out.example [192.0.2.7]) by mx.home.example; 1 Jan 2024"


def report(findings, server=SERVER):
    return f"Authentication-Results: {server}; {findings}"


PASS = report("dmarc=pass header.from=work.example")
FAIL = report("spf=fail smtp.mailfrom=work.example; dmarc=fail header.from=work.example")


def mail_from(sender, *headers, label="spam", number=900):
    """Return mail that scores as `label`, with these header lines above its From."""
    rest = make_mail(label, number).partition(b"\n")[2]
    return "".join(f"{line}\n" for line in (*headers, f"From: {sender}")).encode() + rest


def trust(home, *servers):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(f"trusted_servers = {list(servers)}\n")


def sent_to(recipients, *headers, subject="Lunch", body="Shall we?", sender="me@home.example"):
    lines = (f"From: Me <{sender}>", f"To: {recipients}", f"Subject: {subject}", *headers)
    return ("\n".join(lines) + f"\n\n{body}\n").encode()
