"""A real gate over one target, for the tests of the http, sql, file and command oracles."""

import json

from donegate import Gate
from donegate.core.source import parse_yaml


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


class Gated:
    def __init__(self, folder, oracle, target):
        self.oracle = oracle
        config = folder / "donegate.toml"
        config.write_text(f"[targets]\nt = {_toml({'settle': 0} | target)}\n")
        self.gate = Gate(config=config)

    def contract(self, block, **requirement):
        wanted = {self.oracle: {"target": "t", **block}, **requirement}
        return {"attempts": 20, "requirements": {"r": wanted}}

    def open(self, block, **requirement):
        return self.gate.open(self.contract(block, **requirement))

    def check(self, block):
        return self.gate.check(self.contract(block)).requirement("r")

    def after(self, block, act, calls=None, **requirement):
        """The requirement's result once `act` has played the agent."""
        run = self.open(block, **requirement)
        act()
        return claim(run, calls)


def claim(run, calls=None):
    return run.claim(trace=None if calls is None else {"calls": calls}).requirement("r")


def nothing():
    pass


def differing(result):
    return {mismatch.field: mismatch.actual for mismatch in result.mismatches}


def tightened(block, run):
    """The survivors' names, and the block with the line that `prove` offers for the first."""
    survivors = run.prove()["survivors"]
    if not survivors:
        return [], block
    return [s["world"] for s in survivors], block | parse_yaml(survivors[0]["fix"], "fix").data
