"""Many claims: the rate, a crowd of page claims, memory, and the refusal past the limit."""

import itertools
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import httpx
import psutil

from benchmarks.speed import task
from benchmarks.speed.rig import Office, Served, expect, judged, office, scratch, serving, timed
from benchmarks.speed.scale import configure, mailbox
from donegate import Run
from tests.support import imap

AGENTS = 16
CROWD = 50
Claimable = tuple[Run, Any]

_numbers = itertools.count()


def _at_once(work: Callable[[Any], Any], each: Sequence[Any]) -> list[Any]:
    with ThreadPoolExecutor(len(each)) as pool:
        return list(pool.map(work, each))


def _claim_all(ready: Sequence[Claimable]) -> float:
    return timed(lambda: _at_once(lambda one: expect(one[0].claim(one[1])), ready))


def _mails(server: Served, account: imap.Account, **more: Any) -> list[Claimable]:
    """Runs that all expect a mail to one person in one mailbox, so each weighs the others."""
    subjects = [f"Report {next(_numbers)}" for _ in range(AGENTS)]
    runs = [server.gate.open({"requirements": {"mail": task.mail(s), **more}}) for s in subjects]
    for subject in subjects:
        account.send(subject=subject)
    return list(zip(runs, map(task.sent, subjects), strict=True))


def _work(box: Office, server: Served, name: str, runs: int) -> list[Claimable]:
    box.reset()
    ready = [(server.gate.open(task.contract(box, name)), None) for _ in range(runs)]
    task.publish(box)
    task.export(box)
    return ready


def _refunds(box: Office, server: Served) -> list[Claimable]:
    box.reset()
    orders = [f"A-{1001 + n}" for n in range(AGENTS)]
    blocks = [{"target": "payments", "path": "/refunds", "query": {"order": o}} for o in orders]
    wanted = {"items": "$.data", "fields": {"amount": 1}}
    runs = [server.gate.open({"requirements": {"refund": {"http": b | wanted}}}) for b in blocks]
    for order in orders:
        box.do("refund", order=order, amount=1)
    return [(run, None) for run in runs]


def _rate(what: str, prepare: Callable[[], list[Claimable]], server: Served) -> bool:
    times = []
    for _ in range(22):
        ready = prepare()
        server.rest()
        times.append(_claim_all(ready))
    rate = AGENTS * 1000 / statistics.mean(times[2:])
    return judged(what, rate, "at least 50", rate >= 50)


def _crowd(box: Office, server: Served) -> bool:
    print(f"{CROWD} page claims at once")
    ready = _work(box, server, "post", CROWD)
    server.rest()
    started = time.perf_counter()
    found = Counter(_at_once(lambda one: one[0].claim().requirements[0].result, ready))
    print(f"  {dict(found)}, the last after {time.perf_counter() - started:.1f} s")
    return judged("did not pass", CROWD - found["pass"], "0", found["pass"] == CROWD)


def _megabytes(server: Served) -> tuple[float, float]:
    """The server's own, and with its browser and PDF readers. Shared pages count once."""
    sizes = []
    for process in server.family():
        with suppress(psutil.Error):
            info = process.memory_full_info()
            sizes.append(getattr(info, "pss", info.uss) / 2**20)
    return sizes[0], sum(sizes)


def _memory(box: Office, server: Served) -> bool:
    print("Memory over 2,000 claims: of each 50, 16 refunds, 32 PDFs and 2 pages with video")
    marks = {}
    for done in range(50, 2001, 50):
        _claim_all(_refunds(box, server))
        _claim_all(_work(box, server, "report", 32))
        _claim_all(_work(box, server, "post", 2))
        if done % 500 == 0:
            server.rest()
            own, marks[done] = _megabytes(server)
            print(f"  after {done:5,}: the server {own:.0f} MB, in all {marks[done]:.0f} MB")
    growth = marks[2000] / marks[1000]
    return judged("in all, after 2,000 / after 1,000", growth, "at most 1.1", growth <= 1.1)


def _refusal() -> bool:
    print("Claims past `claims_per_second = 5`")
    with scratch() as folder:
        (config := folder / "donegate.toml").write_text("[server]\nclaims_per_second = 5\n")
        with serving(config) as server:
            run = server.gate.open({"requirements": {"call": {"tool": "phone"}}})
            headers = {"Authorization": f"Bearer {server.token}"}
            with httpx.Client(base_url=server.url, headers=headers, trust_env=False) as http:
                replies = [http.post(f"/v1/runs/{run.id}/claims", json={}) for _ in range(100)]
    refused = [r for r in replies if r.status_code == 429 and "Retry-After" in r.headers]
    ms = statistics.median(r.elapsed.total_seconds() * 1000 for r in refused)
    return judged(f"{len(refused)} of 100 got 429 with Retry-After; ms each", ms, "quick", ms < 50)


def rates() -> bool:
    print(f"Claims a second with no browser, {AGENTS} at once")
    with imap.run_dovecot() as dovecot, scratch() as folder:
        account = mailbox(dovecot, "busy@example.com", 100)
        with serving(configure(folder / "mail", account)) as server:
            met = _rate("mail, all in one mailbox", lambda: _mails(server, account), server)
    with office() as box, serving(box.config) as server:
        met &= _rate("a refund, over HTTP", lambda: _refunds(box, server), server)
        return met & _rate("a PDF", lambda: _work(box, server, "report", AGENTS), server)


def crowd() -> bool:
    with office() as box, serving(box.config) as server:
        return _crowd(box, server) & _refusal()


def memory() -> bool:
    with office() as box, serving(box.config) as server:
        return _memory(box, server)
