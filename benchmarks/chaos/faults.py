"""When faults strike: at random moments, and only while the service is at work."""

import random
import time

from benchmarks.chaos.agents import Agents
from benchmarks.chaos.processes import until


def strike(agents: Agents, fault: str, dice: random.Random, seconds: float = 2.0) -> None:
    """`fault` is one of the rig's outages, "leases lapsed", or "<victim> killed"."""
    rig, claims = agents.rig, agents.journal.claims
    usual = agents.kinds
    if fault == "browser killed":
        agents.kinds = ["page"]
    # That claims are answered again also shows that the service got over the last fault.
    before = len(claims)
    until(lambda: len(claims) >= before + 2, "the service to answer claims")
    time.sleep(dice.uniform(0, seconds / 2))
    if rig.engine.store.backlog():
        agents.count("faults that met an undecided claim")
    if fault == "browser killed":
        until(lambda: any(process.browsers() for process in rig.processes), "a browser")
    if fault in rig.outages:
        with rig.outages[fault]():
            time.sleep(dice.uniform(seconds / 2, seconds * 2))
    elif fault == "leases lapsed":
        for _ in range(20):
            rig.lapse_leases()
            time.sleep(seconds / 20)
    else:
        # Agents that kept both cores busy would make each restart take many times as long.
        with agents.resting():
            rig.kill(fault.removesuffix(" killed"), dice)
    agents.kinds = usual
    agents.count(f"fault: {fault}")
