"""The protocol servers: HTTP, SMTP, IMAP and CalDAV, all on loopback."""
