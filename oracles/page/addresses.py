"""The many spellings of one page's address."""

import re
import unicodedata
from collections import Counter
from urllib.parse import parse_qsl, unquote, urlsplit

_TRACKING = re.compile(r"(?i)utm_.*|fbclid|gclid|ref|source")
_FILE = re.compile(r"(/index)?\.(html?|php)$")
_LOCALE = re.compile(r"/[a-z]{2}([-_][A-Za-z]{2,4})?")


def route(url: str) -> str:
    """The path without its ornaments. In an app that routes by `#/…`, that is part of it."""
    parts = urlsplit(url)
    inner = parts.fragment.removeprefix("!").partition("?")[0]
    path = _FILE.sub("", parts.path.rstrip("/")) + (inner if inner.startswith("/") else "")
    return unicodedata.normalize("NFC", re.sub("/+", "/", unquote(path))).rstrip("/")


def slug(url: str) -> str:
    return route(url).rpartition("/")[2]


def query(url: str) -> set[tuple[str, str]]:
    return {pair for pair in parse_qsl(urlsplit(url).query) if not _TRACKING.fullmatch(pair[0])}


def local(url: str) -> str:
    """The address from its first slash on."""
    parts = urlsplit(url)
    return parts._replace(scheme="", netloc="", path=parts.path or "/").geturl()


def public(url: str) -> str:
    """The address without its query, which may hold a token."""
    return re.split("[?#]", url)[0]


def origin(url: str) -> str:
    parts = urlsplit(url)
    default = 443 if parts.scheme == "https" else 80
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(f':{default}')}"


def arrived(asked: str, final: str, base: str) -> bool:
    """Whether a visit ended at the page that was asked for."""
    wanted, got, root = route(asked), route(final), route(base)
    if wanted == got:
        # `?id=7` that became `?id=8` or was dropped is another page; a tidied `?tab=1` is not.
        kept = dict(query(final))
        return all(kept.get(key, None if _names(key) else v) == v for key, v in query(asked))
    if wanted == root:
        return True
    rest, moved = wanted.removeprefix(root), got.removeprefix(root)
    return moved.endswith(rest) and bool(_LOCALE.fullmatch(moved.removesuffix(rest)))


def _names(key: str) -> bool:
    return bool(re.search(r"(?i)id$|^(p|post|page|slug|name|title|article|item)$", key))


def same_page(expected: str, url: str, base: str) -> bool:
    """Whether an address is the one that a contract wrote, in full or as a path."""
    whole = "://" in expected.partition("?")[0]
    try:
        if whole and origin(expected) != origin(url):
            return False
        written = expected if whole else "/" + expected.lstrip("/")
        routes = {route(written)} | (set() if whole else {route(base) + route(written)})
        anchor = urlsplit(written).fragment
    except ValueError:
        return False
    anchored = anchor[:1] in ("", "/", "!") or unquote(anchor) == unquote(urlsplit(url).fragment)
    return route(url) in routes and query(written) <= query(url) and anchored


def among(spellings: list[str], links: list[str]) -> bool:
    """Whether any spelling of a page is one of these links."""
    for url in spellings:
        alike = [query(link) for link in links if route(link).casefold() == route(url).casefold()]
        # Links that differ only in a key show that it names the page, whatever it is called.
        values = Counter(key for key, _ in set().union(*alike))
        naming = {key for key, _ in query(url).union(*alike) if _names(key) or values[key] > 1}
        # An added `?x=1` must not make an old page new, but `?id=8` is not `?id=7`.
        if any(not naming & {key for key, _ in other ^ query(url)} for other in alike):
            return True
    return False
