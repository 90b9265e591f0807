"""Starts the servers, and puts the apps on top of them."""

from contextlib import ExitStack, closing

from donegate.sandbox.apps.blog import Blog
from donegate.sandbox.apps.calendar import Calendar
from donegate.sandbox.apps.crm import Crm
from donegate.sandbox.apps.files import Files
from donegate.sandbox.apps.mail import Mail
from donegate.sandbox.apps.payments import Payments
from donegate.sandbox.servers.caldav import CalDavServer
from donegate.sandbox.servers.imap import ImapServer
from donegate.sandbox.servers.loop import Loop
from donegate.sandbox.servers.smtp import SmtpServer
from donegate.sandbox.tools import Toolbox
from donegate.sandbox.world import World


class Office:
    def __init__(self, world: World, loop: Loop, caldav: CalDavServer, stack: ExitStack) -> None:
        self.world, self.caldav = world, caldav
        self.imap = stack.enter_context(closing(ImapServer(world, loop)))
        self.smtp = stack.enter_context(closing(SmtpServer(world, loop, self.imap)))
        stack.callback(world.later.drop)
        caldav.wait()
        self.blog = blog = Blog(world)
        self.files = files = Files(world, blog)
        self.mail = mail = Mail(world, files, self.imap, self.smtp.port)
        self.calendar = events = stack.enter_context(closing(Calendar(world, caldav.direct_port)))
        self.payments = payments = Payments(world)
        self.crm = crm = Crm(world)
        self.toolbox = Toolbox(
            world,
            [
                *(blog.publish_post, blog.list_posts, blog.delete_post),
                *(files.export_pdf, files.write_file, files.read_file, files.list_files),
                *(mail.send_email, mail.list_emails),
                *(events.create_event, events.update_event, events.delete_event),
                events.list_events,
                *(payments.refund, payments.get_order, payments.list_refunds),
                *(crm.create_contact, crm.update_contact, crm.delete_contact, crm.list_contacts),
            ],
        )

    def reset(self) -> None:
        with self.world.lock:
            self.world.later.drop()
            self.world.faults.clear()
            for app in (self.blog, self.files, self.mail, self.calendar, self.payments, self.crm):
                app.reset()
            self.world.ledger.clear()
            self.toolbox.calls.clear()
