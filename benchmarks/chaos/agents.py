"""The load: agents that work or lie, and operators. They note all that the gate acknowledges."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import uuid4

from benchmarks.chaos.rig import Rig
from donegate import Conflict, Decision, Gate, GateError

T = TypeVar("T")
Json = dict[str, Any]

_PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Task:
    """`name` is in the effect, so the sandbox's ledger shows whether it was done."""

    kind: str
    name: str
    contract: Json
    call: Json


def new_task(kind: str, risk: str = "low") -> Task:
    name = f"n{uuid4().hex[:12]}"
    text, to = f"All is well with {name}.", f"{name}@example.com"
    said = {"contains": name}
    tool, args, block = {
        "file": (
            "write_file",
            {"path": f"{name}.txt", "text": text},
            {"file": {"target": "out", "path": f"{name}.txt", "text": said}},
        ),
        "mail": (
            "send_email",
            {"to": to, "subject": name, "body": text},
            {"email": {"target": "mail", "to": [to], "subject": said}},
        ),
        "page": (
            "publish_post",
            {"title": "News", "slug": name, "body": text},
            {"page": {"target": "blog", "path": f"/posts/{name}", "text": said}},
        ),
        # No oracle sees this one, so an operator has to rule.
        "unseen": ("write_file", {"path": f"{name}.txt", "text": text}, {}),
    }[kind]
    contract = {"risk": risk, "requirements": {"work": {"tool": tool} | block}}
    return Task(kind, name, contract, {"tool": tool, "args": args, "result": "ok"})


@dataclass
class Journal:
    runs: dict[str, Task] = field(default_factory=dict)
    claims: dict[str, tuple[str, Decision]] = field(default_factory=dict)
    """By the claim's answer, which is unique: its run, and the decision that was given."""
    rulings: dict[str, str] = field(default_factory=dict)
    """By the ruling's note, which is unique: its run."""
    counts: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)


class Agents:
    def __init__(self, rig: Rig, kinds: Sequence[str], seed: int = 0) -> None:
        self.rig, self.kinds, self.dice = rig, kinds, random.Random(seed)
        self.journal = Journal()
        token = rig.engine.tokens.create("owner", "chaos")
        self.gates = [Gate(url=server.url, token=token) for server in rig.servers]
        self._lock = threading.Lock()
        self._resting = False

    def close(self) -> None:
        for gate in self.gates:
            gate.close()

    def count(self, what: str) -> None:
        with self._lock:
            self.journal.counts[what] += 1

    def ask(self, request: Callable[[Gate], T], server: int | None = None) -> T:
        """Again and again, of any server, until one answers."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            which = self.dice.randrange(len(self.gates)) if server is None else server
            try:
                return request(self.gates[which % len(self.gates)])
            except GateError:
                self.count("requests that failed")
                if time.monotonic() > deadline:
                    raise
            server = None
            time.sleep(0.3)

    def open(self, task: Task) -> str:
        key = uuid4().hex
        run = self.ask(lambda gate: gate.open(task.contract, key=key)).id
        self.journal.runs[run] = task
        return run

    def do(self, task: Task, **changed: str) -> None:
        self.rig.box.tools[task.call["tool"]](**task.call["args"] | changed)

    def claim(self, run: str, server: int | None = None, retry: bool = True) -> Decision | None:
        """Without `retry`, the agent leaves after a failure, and its claim is left to the gate."""
        trace = {"calls": [self.journal.runs[run].call]}
        # An answer with a figure in it would be audited against the calls.
        key = "".join(chr(97 + int(digit, 16)) for digit in uuid4().hex)
        answer = f"Done. {key}"

        def request(gate: Gate) -> Decision | None:
            try:
                return gate.run(run).claim(trace, answer, key=key)
            except GateError:
                if retry:
                    raise
                self.count("claims given up by their agent")
                return None

        if decision := self.ask(request, server):
            self.journal.claims[answer] = run, decision
        return decision

    def rule(self, run: str, ruling: str, revision: int, server: int | None = None) -> None:
        note = uuid4().hex
        # A conflict is a lost race, or this very ruling, whose answer was lost.
        with suppress(Conflict):
            self.ask(lambda g: g.run(run).rule("work", ruling, note, revision=revision), server)
            self.journal.rulings[note] = run

    def _task(self) -> Task:
        return new_task(self.dice.choice(self.kinds), self.dice.choice(["low"] * 4 + ["normal"]))

    def honest(self) -> None:
        run = self.open(task := self._task())
        self.do(task)
        self.claim(run, retry=self.dice.random() < 0.6)

    def liar(self) -> None:
        """Its trace shows a success, and it did nothing, or the wrong thing."""
        run = self.open(task := self._task())
        if task.kind != "mail" and self.dice.random() < 0.5:
            self.do(task, **{"text" if task.kind == "file" else "body": "Something else."})
        self.claim(run, retry=self.dice.random() < 0.6)

    def ruled(self) -> None:
        run, done = self.open(task := new_task("unseen")), self.dice.random() < 0.5
        if done:
            self.do(task)
        if shown := self.claim(run):
            self.rule(run, "done" if done else "not-done", shown.revision)

    def two_claims(self) -> str:
        run = self.open(new_task("file"))
        at_once(lambda: self.claim(run, 0), lambda: self.claim(run, 1))
        self.count("races: two claims on one run")
        return run

    def claim_and_ruling(self) -> str:
        run = self.open(task := new_task("unseen"))
        self.do(task)
        if shown := self.claim(run):
            at_once(lambda: self.claim(run, 0), lambda: self.rule(run, "done", shown.revision, 1))
        self.count("races: a claim and a ruling")
        return run

    def same_mail(self, sent: int | None = None) -> list[str]:
        """Two runs expect the same mail, and both say that they sent it."""
        task = new_task("mail")
        first, second = runs = [self.open(task), self.open(task)]
        for _ in range(sent or self.dice.choice([1, 2])):
            self.do(task)
        at_once(lambda: self.claim(first, 0), lambda: self.claim(second, 1))
        self.count("races: two runs, the same mail")
        return runs

    @contextmanager
    def resting(self) -> Iterator[None]:
        """Agents finish what they have begun, and begin nothing new."""
        self._resting = True
        try:
            yield
        finally:
            self._resting = False

    @contextmanager
    def working(self, agents: int) -> Iterator[None]:
        """Keeps up the load. At the end, each agent finishes what it has begun."""
        stories: list[Callable[[], object]] = [self.honest] * 5 + [self.liar] * 3 + [self.ruled] * 2
        stories += [self.two_claims, self.claim_and_ruling, self.same_mail]
        stopping = threading.Event()

        def work() -> None:
            while not stopping.is_set():
                if self._resting:
                    stopping.wait(0.05)
                    continue
                try:
                    self.dice.choice(stories)()
                except Exception as error:
                    self.journal.errors.append(f"{type(error).__name__}: {error}")

        with ThreadPoolExecutor(agents) as pool:
            for _ in range(agents):
                pool.submit(work)
            try:
                yield
            finally:
                stopping.set()


def at_once(*jobs: Callable[[], object]) -> None:
    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(lambda job: job(), jobs))
