"""Real IMAP servers for tests: pymap from pip, and Dovecot where it is installed.

Import the fixtures into a conftest.py: `pymap_server`, `dovecot_server`, and then `mailbox` (on
both servers), `pymap_mailbox` or `dovecot_mailbox`. Each mailbox starts with empty folders.
"""

import base64
import grp
import hmac
import json
import mimetypes
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from pathlib import Path

import pytest
import trustme
from imapclient import IMAPClient

from tests.support.servers import free_port, missing_service, wait_for_port

PASSWORD = "open-sesame-4711"
PASSWORD_ENV = "TEST_MAIL_PASSWORD"
SENDER = "agent@example.com"
_SIGNING_KEY = b"a key that signs test tokens only"


def message(
    to="boss@example.com",
    subject="Q3 report",
    body="The report is attached.",
    *,
    html=None,
    attachments=None,
    date=None,
    **headers,
):
    """`attachments` maps names to bytes. Other keywords are headers: `message_id`, `cc`."""
    mail = EmailMessage()
    usual = {
        "from": SENDER,
        "to": to,
        "subject": subject,
        "date": format_datetime(date or datetime.now(UTC)),
        "message_id": make_msgid(domain="example.com"),
    }
    for name, value in (usual | headers).items():
        if value is not None:
            mail[name.replace("_", "-").title()] = value
    if body is not None:
        mail.set_content(body)
    if html is not None:
        (mail.set_content if body is None else mail.add_alternative)(html, subtype="html")
    for name, data in (attachments or {}).items():
        kind = mimetypes.guess_type(name)[0] or "application/octet-stream"
        mail.add_attachment(data, *kind.split("/"), filename=name)
    return mail.as_bytes(policy=mail.policy.clone(linesep="\r\n"))


@dataclass
class Server:
    port: int
    tls_port: int | None = None
    ca_file: str | None = None
    folder: Path | None = None


class Account:
    """The owner's side of a mailbox. `client` is a logged-in IMAPClient."""

    def __init__(self, server, user):
        self.server, self.user = server, user
        self.client = IMAPClient("127.0.0.1", server.port, ssl=False, timeout=60)
        self.client.login(user, PASSWORD)

    def settings(self, **more):
        """The keys of a target that looks at this mailbox."""
        usual = {"kind": "imap", "host": "127.0.0.1", "port": self.server.port, "tls": "none"}
        found = usual | {"user": self.user, "password_env": PASSWORD_ENV, "settle": 0} | more
        return {key: value for key, value in found.items() if value is not None}

    def toml(self, name="mail", **more):
        lines = [f"{key} = {json.dumps(value)}" for key, value in self.settings(**more).items()]
        return "\n".join([f"[targets.{name}]", *lines, ""])

    def file(self, raw, folder="Sent", at=None, flags=()):
        self.client.append(folder, raw, flags, at)
        return raw

    def send(self, *args, **kwargs):
        """Put a `message(...)` in Sent, as a mail client does after sending."""
        return self.file(message(*args, **kwargs))


@contextmanager
def _running(command, port):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for_port(port)
        yield
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()


@contextmanager
def run_pymap():
    port = free_port()
    command = [sys.executable, "-c", "from pymap.main import main; main()"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--no-tls"]
    command += ["--no-service", "managesieve", "--no-service", "admin"]
    with _running([*command, "dict", "--demo-user", SENDER, "--demo-password", PASSWORD], port):
        yield Server(port)


_DOVECOT = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
first_valid_uid = 1
mail_location = mdbox:~/mdbox
mail_fsync = never
{identities}
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth2.conf
}}
passdb {{
  driver = static
  mechanisms = plain
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u allow_all_users=yes
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Sent {{
    special_use = \\Sent
  }}
  mailbox "[Gmail]/Ausgang" {{
    special_use = \\Sent
  }}
}}
"""


@contextmanager
def run_dovecot():
    """Any user name logs in with PASSWORD, or with a token from `access_token`."""
    program = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if not program:
        missing_service("Dovecot")
    # Not under pytest's folder: sockets need a short path, and Dovecot's own users a way in.
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        folder.chmod(0o755)
        owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        user, group = owner.pw_name, grp.getgrgid(owner.pw_gid).gr_name
        (folder / "mail").mkdir()
        os.chown(folder / "mail", owner.pw_uid, -1)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        key = folder / "keys/default/HS256/default"
        key.parent.mkdir(parents=True)
        key.write_bytes(base64.b64encode(_SIGNING_KEY))
        (folder / "oauth2.conf").write_text(
            "introspection_mode = local\nusername_attribute = sub\n"
            f"local_validation_key_dict = fs:posix:prefix={folder}/keys/\n"
        )
        identities = (
            f"default_internal_user = {user}\ndefault_internal_group = {group}\n"
            f"default_login_user = {user}"
        )
        server = Server(free_port(), free_port(), str(folder / "ca.pem"), folder)
        (folder / "dovecot.conf").write_text(
            _DOVECOT.format(
                **vars(server),
                user=user,
                group=group,
                password=PASSWORD,
                identities=identities if os.getuid() else "",
            )
        )
        with _running([program, "-F", "-c", str(folder / "dovecot.conf")], server.port):
            yield server


def access_token(user, key=_SIGNING_KEY):
    """A signed token that the test Dovecot takes over XOAUTH2."""

    def encoded(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    now = int(datetime.now(UTC).timestamp())
    claims = {"sub": user, "iat": now - 60, "nbf": now - 60, "exp": now + 3600}
    parts = ({"alg": "HS256", "typ": "JWT"}, claims)
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(hmac.digest(key, signed, "sha256"))).decode()


@contextmanager
def _fresh(server, user, monkeypatch):
    monkeypatch.setenv(PASSWORD_ENV, PASSWORD)
    account = Account(server, user)
    client = account.client
    for _, _, name in sorted(client.list_folders(), key=lambda entry: entry[2], reverse=True):
        if name != "INBOX":
            with suppress(IMAPClient.Error):
                client.delete_folder(name)
    if client.select_folder("INBOX")[b"EXISTS"]:
        client.delete_messages(client.search())
    client.close_folder()
    client.create_folder("Sent")
    client.create_folder("Drafts")
    try:
        yield account
    finally:
        with suppress(OSError, IMAPClient.Error):
            account.client.shutdown()


@pytest.fixture(scope="session")
def pymap_server():
    with run_pymap() as server:
        yield server


@pytest.fixture(scope="session")
def dovecot_server():
    with run_dovecot() as server:
        yield server


@pytest.fixture
def pymap_mailbox(pymap_server, monkeypatch):
    with _fresh(pymap_server, SENDER, monkeypatch) as account:
        yield account


@pytest.fixture
def dovecot_mailbox(dovecot_server, monkeypatch):
    with _fresh(dovecot_server, f"{uuid.uuid4().hex[:12]}@example.com", monkeypatch) as account:
        yield account


@pytest.fixture(params=["pymap", "dovecot"])
def mailbox(request):
    return request.getfixturevalue(f"{request.param}_mailbox")
