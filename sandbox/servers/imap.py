"""pymap's in-memory IMAP server, with the agent's account and one for everyone it writes to."""

import asyncio
from argparse import Namespace
from datetime import UTC, datetime

from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import Config, Login
from pymap.backend.dict.filter import FilterSet
from pymap.backend.dict.mailbox import MailboxSet
from pymap.concurrent import Subsystem
from pymap.imap import IMAPServer
from pymap.parsing.message import AppendMessage
from pymap.user import UserMetadata
from pysasl.hashing import Cleartext

from donegate.sandbox.servers.loop import Door, Loop
from donegate.sandbox.world import HOST, PASSWORD, USER, World

RECIPIENTS = "recipients@example.com"
_FOLDERS = {USER: ("INBOX", "Sent", "Drafts"), RECIPIENTS: ("INBOX",)}


class ImapServer:
    def __init__(self, world: World, loop: Loop) -> None:
        self._loop = loop
        loop.run(self._create())
        self._door = Door(loop, self._serve, lambda: world.faults.down("mail"))
        self.port = self._door.port
        world.faults.watch(self._door.apply)

    async def file(self, user: str, folder: str, raw: bytes, when: datetime | None = None) -> None:
        mailbox = await self._config.set_cache[user][0].get_mailbox(folder)
        await mailbox.append(AppendMessage(raw, when or datetime.now(UTC)))

    def put(self, user: str, folder: str, raw: bytes, when: datetime | None = None) -> None:
        self._loop.run(self.file(user, folder, raw, when))

    def empty(self) -> None:
        self._loop.run(self._empty())

    def close(self) -> None:
        self._door.close()

    async def _create(self) -> None:
        self._config = Config(
            Namespace(proxy_protocol=None),
            host=HOST,
            port=0,
            demo_data=False,
            demo_user=USER,
            demo_password=PASSWORD,
            tls_enabled=False,
            # Hashing the password would cost every look most of a second.
            hash_context=Cleartext(),
            cpu_subsystem=Subsystem.for_asyncio(),
        )
        login = Login(self._config)
        for user, folders in _FOLDERS.items():
            login.users_dict[user] = UserMetadata(self._config, user, password=PASSWORD)
            mailboxes = MailboxSet()
            for folder in folders[1:]:
                await mailboxes.add_mailbox(folder)
            self._config.set_cache[user] = (mailboxes, FilterSet())
        self._server = IMAPServer(login, self._config)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await self._server(reader, writer, SocketInfoLocal(writer))

    async def _empty(self) -> None:
        # In place, so that a client which stays signed in across a reset sees the new state.
        for user, folders in _FOLDERS.items():
            for folder in folders:
                mailbox = await self._config.set_cache[user][0].get_mailbox(folder)
                if uids := [message.uid async for message in mailbox.messages()]:
                    await mailbox.delete(uids)
