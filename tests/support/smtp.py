"""Private Postfix and Exim servers on loopback. They use no DNS and relay nothing.

Each takes mail for any user at DOMAIN, and hands it to a Dovecot's LMTP port.
"""

import smtplib
import socket
import subprocess
from contextlib import contextmanager

from tests.support.accounts import make_folder, public_folder
from tests.support.daemon import wait_for
from tests.support.programs import free_port, require

DOMAIN = "example.test"
EXIM = "/opt/spamfilter-test/exim4"  # Where scripts/install-programs puts it.

POSTFIX_MAIN = """
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
meta_directory = {folder}
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.{domain}
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
alias_maps =
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
smtpd_relay_restrictions = reject_unauth_destination
local_header_rewrite_clients =
in_flow_delay = 0
default_transport = error:no relaying
relay_transport = error:no relaying
virtual_mailbox_domains = {domain}
virtual_transport = lmtp:inet:[127.0.0.1]:{lmtp_port}
"""

POSTFIX_MASTER = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
proxymap unix - - n - - proxymap
error unix - - n - - error
retry unix - - n - - error
lmtp unix - - n - - lmtp
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""
POSTFIX_QUEUES = "active bounce corrupt defer deferred hold incoming private public"

EXIM_CONFIG = """
exim_path = {exim}
primary_hostname = mx.{domain}
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
local_interfaces = 127.0.0.1.{port}
disable_ipv6 = true
deliver_drop_privilege = true
keep_environment =
tls_advertise_hosts =
acl_smtp_rcpt = check_recipient
acl_smtp_data = check_data
{main}
begin acl
check_recipient:
accept domains = {domain}
       control = dkim_disable_verify

check_data:
{data_acl}
accept

begin routers
mailboxes:
  driver = accept
  domains = {domain}
  transport = dovecot

begin transports
dovecot:
  driver = smtp
  protocol = lmtp
  hosts = 127.0.0.1
  port = {lmtp_port}
  allow_localhost
"""


def send(port, user, *messages, client=smtplib.SMTP):
    """Send messages down one connection. A refusal raises."""
    with client("127.0.0.1", port, local_hostname=f"client.{DOMAIN}") as server:
        for raw in messages:
            server.sendmail(f"sender@{DOMAIN}", f"{user}@{DOMAIN}", raw.replace(b"\n", b"\r\n"))


@contextmanager
def postfix(lmtp_port, settings):
    """Run Postfix with more `settings` in main.cf, and give its port."""
    postconf, port = require("postconf"), free_port()
    with public_folder() as folder:
        main = POSTFIX_MAIN.format(folder=folder, domain=DOMAIN, lmtp_port=lmtp_port)
        (folder / "main.cf").write_text(main + settings)
        (folder / "master.cf").write_text(POSTFIX_MASTER.format(port=port))
        make_folder(folder / "data", "postfix")
        (folder / "queue" / "pid").mkdir(parents=True)
        for name in POSTFIX_QUEUES.split():
            make_folder(folder / "queue" / name, "postfix")
        # `postfix start` would take seconds over checking the system's own installation.
        asked = [postconf, "-c", folder, "-h", "daemon_directory"]
        master = subprocess.check_output(asked, text=True).strip() + "/master"
        with _running([master, "-c", folder], port, folder / "log"):
            yield port


@contextmanager
def exim(lmtp_port, main, data_acl):
    """Run Exim with more lines in its main section and its data ACL, and give its port."""
    program, port = require(EXIM), free_port()
    with public_folder() as folder:
        spool = make_folder(folder / "spool", "Debian-exim")
        config = folder / "exim.conf"
        places = {"exim": program, "folder": folder, "port": port, "lmtp_port": lmtp_port}
        config.write_text(EXIM_CONFIG.format(domain=DOMAIN, main=main, data_acl=data_acl, **places))
        with _running([program, "-C", config, "-bdf"], port, spool / "mainlog"):
            yield port


@contextmanager
def _running(command, port, log):
    def answers():
        assert process.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    try:
        wait_for(answers)
        yield
    finally:
        process.terminate()
        process.wait()
        # pytest shows this when a test has failed.
        print(log.read_text(errors="replace") if log.exists() else "")
