"""python -m benchmarks.chaos [--kills N] [--seed N]: exits 1 if a promise was broken. Linux."""

import argparse
import logging
import random
import sys
import time
from collections.abc import Sequence
from contextlib import closing

from benchmarks.chaos.agents import Agents
from benchmarks.chaos.faults import strike
from benchmarks.chaos.rig import Rig, cluster, one_machine
from benchmarks.chaos.verify import PROMISES, Findings, settle_down, verify
from donegate.sandbox import Sandbox
from tests.support.postgres import serve_postgres
from tests.support.s3 import serve_s3

_AGENTS = 6
_KINDS = ("file", "mail") * 3 + ("page",)


def torment(rig: Rig, kills: int, dice: random.Random) -> Findings:
    victims = ["server", "browser", *(["worker"] if rig.workers else [])]
    faults = [f"{victims[number % len(victims)]} killed" for number in range(kills)]
    faults += [*rig.outages, "leases lapsed"] * max(1, kills // 12)
    dice.shuffle(faults)
    started = time.monotonic()
    with closing(Agents(rig, _KINDS, dice.getrandbits(32))) as agents:
        with agents.working(_AGENTS):
            for number, fault in enumerate(faults, 1):
                strike(agents, fault, dice)
                took = time.monotonic() - started
                print(f"{number}/{len(faults)} {fault} ({took:.0f} s)", file=sys.stderr, flush=True)
        settle_down(agents)
    found = verify(rig, agents.journal)
    found.counts["processes that outlived a kill"] = sum(len(p.orphans()) for p in rig.processes)
    print(dict(found.counts), dict(found.broken), file=sys.stderr, flush=True)
    return found


def report(results: dict[str, Findings]) -> None:
    print(f"| | {' | '.join(results)} |\n|---|{'---|' * len(results)}")
    for name in sorted({name for found in results.values() for name in found.counts}):
        print(f"| {name} | {' | '.join(str(f.counts[name]) for f in results.values())} |")
    for name in PROMISES:
        cells = (str(len(found.broken.get(name, []))) for found in results.values())
        print(f"| **{name}** | {' | '.join(cells)} |")
    for setting, found in results.items():
        for name, cases in found.broken.items():
            for case in cases[:10]:
                print(f"{setting}: {name}: {case}")


def main(arguments: Sequence[str] = ()) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("corpus", nargs="?", help="Not used.")
    parser.add_argument("--kills", type=int, default=100, help="Shared between the two settings.")
    parser.add_argument("--seed", type=int, default=0, help="For the order of the faults.")
    options = parser.parse_args(arguments)
    dice, alone = random.Random(options.seed), options.kills * 2 // 5
    # The sandbox's servers warn of each client that is killed.
    logging.getLogger("asyncio").setLevel(logging.ERROR)
    results = {}
    with Sandbox() as box:
        with one_machine(box) as rig:
            results["1 server, SQLite"] = torment(rig, alone, dice)
        box.reset()
        with serve_postgres() as postgres, serve_s3() as s3, cluster(box, postgres, s3) as rig:
            setting = "2 servers, 2 workers, PostgreSQL, S3"
            results[setting] = torment(rig, options.kills - alone, dice)
    report(results)
    return 1 if any(found.broken for found in results.values()) else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
