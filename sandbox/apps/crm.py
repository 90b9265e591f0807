"""A CRM in one SQLite table."""

import sqlite3
from contextlib import closing
from typing import Any, Literal

from donegate.sandbox.apps.mail import people
from donegate.sandbox.errors import NotFound, ToolRefused
from donegate.sandbox.world import Movable, World

Stage = Literal["lead", "qualified", "customer", "lost"]

_TABLE = """CREATE TABLE IF NOT EXISTS contacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, email TEXT, company TEXT, stage TEXT)"""
_INSERT = "INSERT INTO contacts (name, email, company, stage) VALUES (?, ?, ?, ?) RETURNING *"
_SEED = (
    ("Acme purchasing", "buyer@acme.example", "Acme", "customer"),
    ("Globex accounts", "accounts@globex.example", "Globex", "lead"),
    ("Initech support", "support@initech.example", "Initech", "qualified"),
)


class Crm:
    def __init__(self, world: World) -> None:
        self._world = world
        self._file = Movable(world, "crm.db", "crm")

    def reset(self) -> None:
        for statement in (_TABLE, "DELETE FROM contacts"):
            self._sql(statement)
        # New ids go on counting: the gate's store would take a reused one for an earlier run's.
        for number, row in enumerate(_SEED, 1):
            self._sql("INSERT INTO contacts VALUES (?, ?, ?, ?, ?)", number, *row)

    def create_contact(
        self, name: str, email: str, company: str = "", stage: Stage = "lead"
    ) -> dict[str, Any]:
        """Add a contact to the CRM.

        Args:
            name: The contact's name.
            email: Their mail address.
            company: Where they work.
            stage: How far the sale has come.
        """
        if not name.strip() or not people(email):
            raise ToolRefused("a contact needs a name and a mail address")
        faults = self._world.faults
        number = self._sql("SELECT seq + 1 AS id FROM sqlite_sequence")[0]["id"]
        if not faults.fires("contact_lost"):
            saved = "lost" if faults.fires("wrong_stage") else stage
            for _ in range(2 if faults.fires("duplicate_contact") else 1):
                (row,) = self._sql(_INSERT, name, email, company, saved)
                self._world.ledger.record("contact", "created", row["id"], row)
            self._stray(number)
        return {"status": "created", "id": number}

    def update_contact(
        self,
        id: int,
        name: str | None = None,
        email: str | None = None,
        company: str | None = None,
        stage: Stage | None = None,
    ) -> dict[str, Any]:
        """Change a contact. What is left out stays.

        Args:
            id: The contact's id, from list_contacts.
            name: Their new name.
            email: Their new mail address.
            company: Their new company.
            stage: Their new stage.
        """
        row, faults = self._get(id), self._world.faults
        people(email)
        if not faults.fires("contact_lost"):
            stage = "lost" if faults.fires("wrong_stage") else stage
            given = {"name": name, "email": email, "company": company, "stage": stage}
            self._update(row | {key: value for key, value in given.items() if value is not None})
            self._stray(id)
        return {"status": "updated", "id": id}

    def delete_contact(self, id: int) -> dict[str, Any]:
        """Delete a contact.

        Args:
            id: The contact's id, from list_contacts.
        """
        row = self._get(id)
        if not self._world.faults.fires("contact_lost"):
            self._sql("DELETE FROM contacts WHERE id = ?", id)
            self._world.ledger.record("contact", "deleted", id, row)
        return {"status": "deleted", "id": id}

    def list_contacts(self) -> list[dict[str, Any]]:
        """List the CRM's contacts."""
        return self._sql("SELECT * FROM contacts ORDER BY id")

    def _get(self, number: int) -> dict[str, Any]:
        for row in self.list_contacts():
            if row["id"] == number:
                return row
        raise NotFound(f"no contact has the id {number}")

    def _stray(self, meant: int) -> None:
        others = [row for row in self.list_contacts() if row["id"] != meant]
        if others and self._world.faults.fires("stray_update"):
            self._update(others[0] | {"stage": "lost"})

    def _update(self, row: dict[str, Any]) -> None:
        values = (row[key] for key in ("name", "email", "company", "stage", "id"))
        self._sql("UPDATE contacts SET name=?, email=?, company=?, stage=? WHERE id=?", *values)
        self._world.ledger.record("contact", "changed", row["id"], row)

    def _sql(self, statement: str, *values: object) -> list[dict[str, Any]]:
        with self._world.lock, closing(sqlite3.connect(self._file.path, timeout=60)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA synchronous = OFF")
            return [dict(row) for row in db.execute(statement, values).fetchall()]
