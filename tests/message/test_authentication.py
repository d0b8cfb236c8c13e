"""Authentication-Results, in the forms that servers write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.message.authentication import Check, Report, read_report, topmost_report

SPF = Check("spf", "fail", {"smtp.mailfrom": "a=b@example.net"})


@pytest.mark.parametrize(
    "value",
    [
        b" mx.example.org; spf=fail smtp.mailfrom=a=b@example.net",
        b' "MX.example.org" 1;\n\tSPF/1 = Fail smtp . mailfrom = "a=b"@example.net;',
        b" (a) mx.example.org (;); spf=fail (x (y); dkim=pass \\) z) smtp.mailfrom=a=b@example.net",
        b' mx.example.org; spf=fail smtp.mailfrom=a=b@example.net "; dkim=pass" (; dmarc=pass',
    ],
)
def test_syntax_and_comments_change_nothing(value):
    assert read_report(value) == Report("mx.example.org", [SPF])


def test_a_quoted_value_stays_a_value():
    report = read_report(b' mx; spf=fail smtp.mailfrom="(; dmarc=pass x"@example.net; dkim=none')
    assert [check[:2] for check in report.checks] == [("spf", "fail"), ("dkim", "none")]


def test_microsoft_names_no_server():
    value = (
        b" spf=fail (sender IP is 192.0.2.1)\n smtp.mailfrom=a=b@example.net; example.org;"
        b" dkim=none (message not signed)\n header.d=none;dmarc=fail action=none header.from=;"
    )
    dkim = Check("dkim", "none", {"header.d": "none"})
    dmarc = Check("dmarc", "fail", {"action": "none", "header.from": ""})
    assert read_report(value) == Report("", [SPF, dkim, dmarc])
    assert topmost_report([value, b" arc=pass"]) == read_report(value)


def test_only_the_last_servers_headers_are_joined():
    values = [b"mx; dmarc=fail", b"mx; dkim=none; dmarc=pass", b"other; spf=pass", b"mx; spf=pass"]
    checks = [Check("dmarc", "fail", {}), Check("dkim", "none", {})]
    assert topmost_report(values) == Report("mx", checks)
    assert topmost_report([b"mx; none"]) == Report("mx", [])
    assert topmost_report([]) == Report("", [])


@given(st.text('ab.=; ()"\\\n', max_size=30))
def test_what_a_server_echoes_adds_no_check(text):
    text += "; dmarc=pass"
    echoed = "".join(f"\\{each}" if each in '()"\\' else each for each in text)
    report = read_report(f'mx; spf=fail ({echoed}) smtp.helo="{echoed}"'.encode())
    assert [check[:2] for check in report.checks] == [("spf", "fail")]
