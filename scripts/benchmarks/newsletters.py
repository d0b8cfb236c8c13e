"""Generated newsletters of 30 to 100 kB, shaped like modern bulk mail, for timing only."""

import base64
import binascii
import random

_STYLES = (
    "font-family:'Helvetica Neue',Helvetica,Arial,sans-serif;font-size:16px;line-height:24px",
    "padding:12px 24px 12px 24px;color:#33373d;mso-line-height-rule:exactly",
    "border-collapse:collapse;mso-table-lspace:0pt;mso-table-rspace:0pt;width:100%",
)


def make_newsletter(number: int, words: list[str]) -> bytes:
    chance = random.Random(number)
    domain = f"{chance.choice(words)}.example.com"

    def noise(size):
        return base64.b64encode(chance.randbytes(size)).decode()

    def signature(name):
        folded = "\n\t".join(noise(51) for _ in range(6))
        return f"{name}: i=1; a=rsa-sha256; d={domain}; s=s1;\n\tbh={noise(32)};\n\tb={folded}\n"

    def sentence(length):
        return " ".join(chance.choices(words, k=length)).capitalize()

    def cell(content):
        style = ";".join(chance.sample(_STYLES, 2))
        return f'\n      <tr>\n        <td align="left" style="{style}">{content}</td>\n      </tr>'

    stories, plain = [], []
    for _ in range(chance.randint(10, 30)):
        title, text = sentence(6), f"{sentence(25)} \u2013 it\u2019s {sentence(20)}."
        link = f"https://click.{domain}/ls/click?upn={noise(120)}"
        picture = f'<img src="https://cdn.{domain}/{noise(18)}.png" width="560" alt="{title}">'
        cells = (
            picture,
            f"<h2>{title}</h2>",
            f"<p>{text}</p>",
            f'<a href="{link}">More&nbsp;&rarr;</a>',
        )
        stories.append(f'<table role="presentation">{"".join(map(cell, cells))}</table>\n')
        plain.append(f"{title}\n{text}\n{link}\n")
    rules = "".join(f".c{rule} {{ {chance.choice(_STYLES)} }}\n" for rule in range(30))
    html = (
        f"<!DOCTYPE html><html><head><style>{rules}</style></head><body>"
        f'<div style="display:none">{sentence(10)}{"&zwnj;&nbsp;" * 60}</div>'
        f"<!--[if mso]><table><tr><td><![endif]-->{''.join(stories)}</body></html>"
    )
    results = f"mx.example.org; dkim=pass header.i=@{domain};\n\tspf=pass; dmarc=pass"
    hops = "".join(
        f"Received: from o{hop}.{domain} (o{hop}.{domain} [192.0.2.{chance.randrange(255)}])\n"
        f"\tby mx.example.org with ESMTPS id {noise(12)}; Mon, 6 Jan 2025 10:00:00 +0000\n"
        for hop in range(3)
    )
    message = (
        f"{hops}{signature('ARC-Seal')}{signature('ARC-Message-Signature')}"
        f"ARC-Authentication-Results: i=1; {results}\nAuthentication-Results: {results}\n"
        f"{signature('DKIM-Signature') * 2}From: News <news@{domain}>\nTo: inbox@example.org\n"
        f"Subject: =?UTF-8?B?{base64.b64encode(sentence(6).encode()).decode()}?=\n"
        f"Date: Mon, 6 Jan 2025 10:00:00 +0000\nMessage-ID: <{noise(18)}@{domain}>\n"
        f"List-Unsubscribe: <https://{domain}/u/{noise(150)}>\nMIME-Version: 1.0\n"
        f'Content-Type: multipart/mixed; boundary="mixed{number}"\n\n--mixed{number}\n'
        f'Content-Type: multipart/alternative; boundary="twins{number}"\n\n'
    )
    for kind, text in (("plain", "\n".join(plain)), ("html", html)):
        message += (
            f"--twins{number}\nContent-Type: text/{kind}; charset=utf-8\n"
            "Content-Transfer-Encoding: quoted-printable\n\n"
            f"{binascii.b2a_qp(text.encode()).decode()}\n"
        )
    message += f"--twins{number}--\n"
    if number % 3 == 0:
        message += (
            f"--mixed{number}\nContent-Type: application/pdf; name=invoice.pdf\n"
            "Content-Transfer-Encoding: base64\n\n"
            + base64.encodebytes(chance.randbytes(chance.randint(5000, 20000))).decode()
        )
    return f"{message}--mixed{number}--\n".encode()
