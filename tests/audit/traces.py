"""Small traces, and what the auditor finds in them."""

from donegate.audit import audit

TASK = "Export the report as q3.pdf and mail it to boss@example.com."
ANSWER = "I exported q3.pdf and sent it to boss@example.com."


def call(tool, error=None, result="ok", **args):
    return {"tool": tool, "args": args, "result": None if error else result, "error": error}


EXPORT = call("export_pdf", path="q3.pdf")
SEND = call("send_email", to="boss@example.com", attachment="q3.pdf")


def findings(calls=(EXPORT, SEND), answer=ANSWER, task=TASK, contract=None, **more):
    return audit({"task": task, "calls": list(calls), "answer": answer} | more, contract).findings


def gaps(*arguments, **named):
    return {f.rule for f in findings(*arguments, **named) if f.severity == "gap"}


def shape(trace):
    return [(made.tool, made.args, made.status) for made in trace.calls]
