"""The `sql` oracle."""

import re
from collections.abc import Iterator
from typing import ClassVar, Literal

from donegate.core.text import quote
from donegate.oracles.base import Oracle
from donegate.oracles.comparison import Card, Comparing, Comparison, World
from donegate.oracles.looking import Looking
from donegate.oracles.records.changes import Wanted, record_cards
from donegate.oracles.records.filters import amount_among
from donegate.oracles.records.jsonpath import in_words
from donegate.oracles.records.worlds import flow, record_worlds, slips
from donegate.oracles.sql.block import SqlBlock
from donegate.oracles.sql.compare import compare, ledger
from donegate.oracles.sql.look import SqlObservation, look
from donegate.oracles.sql.target import SqlTarget


def _in_words(wanted: Wanted) -> str:
    which = f" where {in_words(dict(wanted.was))}" if wanted.was else ""
    how = "added or changed" if wanted.kind == "any" else wanted.kind
    link = "so that" if wanted.kind == "changed" else "in which"
    fields = f" {link} {in_words(dict(wanted.fields))}" if wanted.fields else ""
    return f"a row{which} {how}{fields}"


class SqlOracle(Oracle[SqlBlock, SqlTarget, SqlObservation]):
    block = SqlBlock
    observation = SqlObservation
    kinds = ("sql",)
    locators = ("query", "params", "table", "where")
    no_params: ClassVar[tuple[str, ...]] = ("query", "sql", "table", "key")

    def look(
        self, block: SqlBlock, target: SqlTarget, looking: Looking[SqlObservation]
    ) -> SqlObservation:
        return look(block, target)

    def compare(
        self,
        block: SqlBlock,
        target: SqlTarget,
        seen: SqlObservation,
        comparing: Comparing[SqlObservation],
    ) -> Comparison:
        return compare(block, seen, comparing)

    def subject(self, block: SqlBlock) -> str:
        if block.query:
            given = f" with {quote(block.params)}" if block.params else ""
            return f"the result of {quote(block.query, 400)}{given} on {block.target}"
        if not block.table:
            return f"the database {block.target}"
        which = f" where {in_words(block.where)}" if block.where else ""
        return f"the table {block.table} on {block.target}{which}"

    def describe(self, block: SqlBlock) -> str:
        parts = [_in_words(wanted) for wanted in block.wanted]
        if block.count and len(parts) <= 1:
            parts.append(f"the number of {'such ' if parts else ''}rows {block.count.describe()}")
        elif parts:
            parts.append("exactly once")
        parts += [f"its value {block.value.describe()}"] if block.value else []
        if block.rows is not None:
            rows = "; ".join(f"({in_words(row)})" for row in block.rows)
            order = ", in this order" if block.ordered else ""
            parts.append(f"exactly these rows{order}: {rows}" if rows else "no row is there")
        if block.unchanged or block.only:
            where = " in the database" if block.nothing_else_changed else ""
            but = f", apart from {', '.join(block.ignore)}" if block.ignore else ""
            parts.append(f"nothing{' else' if block.only else ''}{where} changes{but}")
        return f"{self.subject(block)}: {'; '.join(parts)}"

    def question(self, block: SqlBlock) -> str:
        if block.unchanged:
            return f"Is {self.subject(block)} still as it was?"
        if block.wanted and self.before(block) != "holds":
            changes = " and ".join(map(_in_words, block.wanted))
            return f"Was {changes}, in {self.subject(block)}?"
        return super().question(block)

    def before(self, block: SqlBlock) -> Literal["fails", "holds", "any"]:
        return "holds" if block.unchanged else super().before(block)

    def removes(self, block: SqlBlock) -> bool:
        return {wanted.kind for wanted in block.wanted} == {"removed"}

    def blind_to(self, block: SqlBlock) -> str | None:
        compared = re.findall(r'(?i)(\w+)"?\s{0,9}(?:[=<>]|between\b|in\b)', block.query or "")
        return amount_among([*block.where, *compared])

    def scope(self, block: SqlBlock) -> str | None:
        return block.source if block.wanted else None

    def cards(self, block: SqlBlock, seen: SqlObservation) -> list[Card]:
        if seen.absent:
            return [Card(self.subject(block), [("table", seen.absent)])]
        asked = [*(wanted.was or wanted.fields for wanted in block.wanted), *(block.rows or ()), {}]
        cards = record_cards(seen.records, "row", asked[0]) if seen.columns else []
        cards += [Card(self.subject(block), [("count", str(seen.count))])] if block.count else []
        return cards + ([Card("Tables", sorted(seen.tables.items()))] if seen.tables else [])

    def wrong_worlds(
        self,
        block: SqlBlock,
        target: SqlTarget,
        seen: SqlObservation,
        comparing: Comparing[SqlObservation],
    ) -> Iterator[World[SqlObservation]]:
        if len(block.wanted) == 1:
            wanted, rows = block.wanted[0], ledger(block, seen, comparing)
            key = wanted.kind.replace("any", "fields")
            for name, records, fix in record_worlds(rows, wanted, key):
                yield World(name, seen.model_copy(update={"records": records}), fix)
            other = next((k for k, row in rows.now.items() if rows.old.get(k) == row), None)
            if other and wanted.kind == "changed":
                # The UPDATE that forgot its WHERE.
                row = dict.fromkeys(rows.now[other]) | {
                    k: rows.now[other][k] for k in rows.seen.key
                }
                records = seen.records.model_copy(update={"by_key": rows.now | {other: row}})
                changed = seen.model_copy(update={"records": records})
                yield World("another row changed as well", changed, "only: true")
        elif block.rows and len(block.rows) == seen.count == 1 and comparing.baseline:
            [(key, row)] = seen.records.by_key.items()
            old = next(iter(comparing.baseline.records.by_key.values()), {})
            for name, wrong, _ in slips(row, block.rows[0]):
                if old.get(name) != row[name] and name not in block.filter:
                    records = seen.records.model_copy(update={"by_key": {key: wrong}})
                    fix = f"rows: {flow([block.rows[0] | {name: row[name]}])}"
                    yield World(
                        f"another {name}", seen.model_copy(update={"records": records}), fix
                    )
