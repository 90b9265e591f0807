"""A report as JUnit XML: a suite for each class, and a case for each trial."""

import re
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from donegate.scenarios import stats
from donegate.scenarios.judging import evidence
from donegate.scenarios.results import FAILURES, Report, Trial

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _counts(trials: list[Trial]) -> dict[str, str]:
    return {
        "tests": str(len(trials)),
        "failures": str(sum(trial.status in FAILURES for trial in trials)),
        "errors": str(sum(trial.status == "did not run" for trial in trials)),
        "time": f"{sum(trial.seconds for trial in trials):.3f}",
    }


def as_junit(report: Report) -> str:
    root = Element("testsuites", _counts(report.trials), name=report.agent)
    facts = {f"pass^{p['k']}": stats.in_words(p) for p in stats.summary(report)["pass_k"]} | {
        "prompt_hash": report.prompt_hash,
        "classes_without_scenario": ", ".join(report.classes_without_scenario),
        "not_covered": ", ".join(report.not_covered),
    }
    for kind, group in groupby(report.scenarios, lambda result: result.kind):
        cases = [(result.name, trial) for result in group for trial in result.trials]
        suite = SubElement(root, "testsuite", _counts([trial for _, trial in cases]), name=kind)
        properties = SubElement(suite, "properties")
        for name, value in facts.items():
            SubElement(properties, "property", name=name, value=value)
        for name, trial in cases:
            names = {"classname": f"{report.agent}.{kind}", "name": f"{name}[{trial.repeat}]"}
            case = SubElement(suite, "testcase", names, time=f"{trial.seconds:.3f}")
            if trial.status != "PASS":
                # An error and not a skip, which CI shows as green.
                tag = "failure" if trial.status in FAILURES else "error"
                shown = SubElement(case, tag, type=trial.status, message=trial.reason)
                shown.text = "\n\n".join(f"{k}:\n{v}" for k, v in evidence(trial.attempt).items())
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub(
        "\ufffd", tostring(root, "unicode")
    )
