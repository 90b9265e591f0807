"""`python -m benchmarks.speed [PART…]`. Run it on a machine that does nothing else."""

import sys

from benchmarks.speed import claim, load, scale
from benchmarks.speed.rig import hardware

PARTS = {
    "claim": claim.main,
    "scale": scale.main,
    "rates": load.rates,
    "crowd": load.crowd,
    "memory": load.memory,
}


def main(names: list[str]) -> int:
    if unknown := set(names) - PARTS.keys():
        sys.exit(f"no part {', '.join(sorted(unknown))}. Choose from: {', '.join(PARTS)}.")
    print(hardware(), flush=True)
    met = [PARTS[name]() for name in names or PARTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
