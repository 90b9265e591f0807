"""Gates, contracts and traces that the tests of several areas share."""

import os
import subprocess
import sys

BOSS = "boss@example.com"
FILES = '[targets.out]\nkind = "files"\nroot = "out"\nsettle = 0\n'


def write_config(folder, *parts):
    (folder / "out").mkdir(exist_ok=True)
    path = folder / "donegate.toml"
    path.write_text("\n".join(parts))
    return path


def mail(subject="Q3 report", to=BOSS, **more):
    return {"tool": "send_email", "email": {"target": "mail", "to": to, "subject": subject}} | more


def note(path="note.txt", text="Hello", **more):
    return {"file": {"target": "out", "path": path, "text": {"contains": text}}} | more


def contract(task="", **requirements):
    return {"task": task, "requirements": requirements}


def sent(to=BOSS, subject="Q3 report", result="queued", error=None):
    call = {"tool": "send_email", "args": {"to": to, "subject": subject}}
    return call | ({"error": error} if error else {"result": result})


def timed_out(**args):
    return sent(error="TimeoutError: no answer after 30 s", **args)


def refused(**args):
    return sent(error="invalid argument: `to` is required", **args)


def calls(*made):
    return {"calls": list(made)}


def rows(decision):
    return decision.decision, *(r.diagnosis for r in decision.requirements)


def donegate(*arguments, cwd, env=None, stdin=""):
    """The command line, as its own process."""
    return subprocess.run(
        [sys.executable, "-m", "donegate", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=200,
    )
