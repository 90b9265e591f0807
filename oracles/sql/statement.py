"""The text of a query. The database does the guarding; this gives early, clear errors."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from donegate.core.model import problem

Params = Mapping[str, Any] | list[Any]

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    |(?P<text>[eE]'(?:\\.|''|[^'\\])*'?|'(?:''|[^'])*'?|(?P<tag>\$[^\W\d]*\$).*?(?:(?P=tag)|\Z))
    |(?P<name>"(?:""|[^"])*"?|`[^`]*`?|[^\W\d][\w$]*)
    |::|(?P<mark>:[^\W\d]\w*|%\(\w+\)s|%s\b|\$\d+|\?)|\d[\d.]*|[<>!]=|\s+|.""",
    re.VERBOSE | re.DOTALL,
)
_COMPARING = ("=", "!=", "<", ">", "<=", ">=", "is", "in", "not", "like", "glob", "between")


def _tokens(query: str) -> list[re.Match[str]]:
    return [t for t in _TOKEN.finditer(query) if not t["comment"] and not t[0].isspace()]


def bind(query: str, params: Params) -> tuple[str, list[Any]]:
    """The query with each parameter as `$1`, `$2`, and the values in that order."""
    named = params if isinstance(params, Mapping) else {str(n): v for n, v in enumerate(params, 1)}
    tokens, used, position = _tokens(query), list[str](), 0
    while tokens and tokens[-1][0] == ";":
        query = query[: tokens.pop().start()]
    first = next((t[0].lower() for t in tokens if t[0] != "("), "")
    if first not in ("select", "with", "values", "table") or any(t[0] == ";" for t in tokens):
        raise problem("the oracle only reads. Give one SELECT statement.", "query")
    text, at = "", 0
    for token in tokens:
        written = token["mark"]
        # With named parameters, `?` is PostgreSQL's JSON operator.
        if not written or (written == "?" and isinstance(params, Mapping)):
            continue
        position += written in ("?", "%s")
        name = str(position) if written in ("?", "%s") else re.sub(r"^[:$]|^%\(|\)s$", "", written)
        if name not in named:
            raise problem(f"`{written}` has no value. Give it under `params`.", "query")
        used.append(name)
        text, at = f"{text}{query[at : token.start()]}${len(used)}", token.end()
    if unused := sorted(named.keys() - used):
        example = f":{unused[0]}" if isinstance(params, Mapping) else "?"
        raise problem(f"the query does not use `{unused[0]}`. Write `{example}` in it.", "params")
    return text + query[at:], [named[name] for name in used]


def strict_names(query: str) -> str:
    """SQLite reads a mistyped "column" as text, so `WHERE "statuz" = 'open'` would count no row."""
    tokens = _tokens(query)
    for token, after in reversed(list(pairwise(tokens))):
        if token[0][0] == '"' and after[0].lower() in _COMPARING:
            name = token[0][1:-1].replace('""', '"').replace("`", "``")
            query = f"{query[: token.start()]}`{name}`{query[token.end() :]}"
    return query


def bare(name: str) -> str:
    return name.rpartition(".")[2].strip('"`').lower()


def source(query: str) -> str:
    """The first table that a query reads, so that two queries over one table share their rows."""
    words = [token[0] for token in _tokens(query)]
    lowered = [word.lower() for word in words]
    for at, word in enumerate(lowered[:-1]):
        if word == "from" and words[at + 1] != "(":
            qualified = words[at + 2 : at + 3] == ["."]
            return bare(words[min(at + 3, len(words) - 1) if qualified else at + 1])
    return " ".join(words)


def equalities(query: str, params: Params) -> dict[str, Any]:
    """The `column = value` conditions that every row of the query meets."""
    text, values = bind(query, params)
    tokens = _tokens(text)
    if any(token[0].lower() in ("or", "not", "case", "union") for token in tokens):
        return {}
    found: dict[str, Any] = {}
    for column, sign, value in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if not column["name"] or sign[0] != "=":
            continue
        if value["mark"] and value[0] != "?":
            found[bare(column[0])] = values[int(value[0][1:]) - 1]
        elif value[0][0] == "'" or value[0][0].isdigit():
            found[bare(column[0])] = value[0].strip("'").replace("''", "'")
    return found


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)
