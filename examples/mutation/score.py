"""Prints mutmut's score for the files of a package that differ from a git ref.

python score.py PACKAGE REF
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

CAUGHT = ("killed", "timeout", "segfault", "caught by type check")


def output(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{(done.stdout + done.stderr)[-500:]}")
    return done.stdout


def changed_files(package: str, ref: str) -> list[Path]:
    edited = output("git", "diff", "-z", "--name-only", "--relative", ref, "--", package)
    added = output("git", "ls-files", "-z", "--others", "--exclude-standard", "--", package)
    paths = (Path(name) for name in (edited + added).split("\0") if name.endswith(".py"))
    return [path for path in paths if path.is_file()]


def mutants_of(files: list[Path]) -> dict[str, str]:
    """Each mutant's name and what became of it."""
    modules = [".".join(p.with_suffix("").parts).removesuffix(".__init__") for p in files]
    # Results that an earlier run left behind say nothing about today's tests.
    shutil.rmtree("mutants", ignore_errors=True)
    mutmut = (sys.executable, "-m", "mutmut")
    output(*mutmut, "run", *(f"{module}.x*" for module in modules))
    results = re.findall(r"(?m)^ +(\S+): (.+)$", output(*mutmut, "results", "--all", "true"))
    return {name: status for name, status in results if name.rpartition(".")[0] in modules}


def main(package: str, ref: str) -> None:
    files = changed_files(package, ref)
    for path in files:
        if re.search(r"pragma:\s*no mutate", path.read_text("utf-8")):
            sys.exit(f"{path} hides code from mutation with a pragma. Remove it.")
    mutants = mutants_of(files) if files else {}
    survivors = [name for name, status in mutants.items() if status not in CAUGHT]
    # With nothing changed the score is 0, so the command is red at `open`.
    score = 100 * (len(mutants) - len(survivors)) // max(len(mutants), 1)
    if survivors:
        print("No test notices these. `mutmut show NAME` prints one.")
    print(json.dumps({"score": score, "mutants": len(mutants), "survivors": survivors}))


if __name__ == "__main__":
    main(*sys.argv[1:])
