# ruff: noqa: F811
"""Parameters and later values, from `open` to the decision, against the sandbox."""

import pytest

from donegate import ContractError, tool
from tests.integrations.office import gate  # noqa: F401
from tests.support.gates import calls, mail, rows
from tests.support.sandbox import box  # noqa: F401

TRICKY = [
    "{contains: Q}",
    "x\nattempts: 99",
    "[a-z]* | .+",
    "x' OR '1'='1",
    "${other} $${name}",
    "../q2-report?x=1#y",
    "010",
]


def post(**more):
    page = {"target": "blog", "path": "${link}", "title": {"contains": "report"}}
    return {
        "risk": "low",
        "values": {"link": {"tool": "publish_post", "field": "url"}},
        "requirements": {"post": {"tool": "publish_post", "page": page} | more},
    }


def published(url):
    return calls({"tool": "publish_post", "args": {}, "result": {"url": url}})


def with_name(requirement):
    return {"params": {"name": {}}, "requirements": {"it": requirement}}


def test_a_link_from_the_trace_says_where_to_look_and_proves_nothing(box, gate, site):
    new, old, away, unlisted = (
        *(gate.open(post(listing="/posts")) for _ in "123"),
        gate.open(post()),
    )
    link = box.tools["publish_post"]("Q3 report", "Revenue grew.")["url"]
    assert rows(old.claim(published(f"{box.url}/posts/q2-report"))) == ("review", "already_true")
    for spelling in ("/posts/q2-report?new=1", "/posts/q2-report#new", "/posts/%712-report"):
        assert not old.check("post", published(spelling)).accepted
    assert not away.claim(published(f"{site.url}/posts/q3-report")).accepted
    assert site.requests == []
    decision = unlisted.claim(published(link))
    assert (*rows(decision), decision.requirements[0].result) == ("review", "unverified", "unknown")
    assert new.claim(published(link)).accepted


def test_a_refunds_id_goes_from_one_requirement_into_the_next(box, gate):
    fields = {"order": "${order}", "amount": "${amount}"}
    refunds = {"target": "payments", "path": "/refunds", "fields": fields, "identify": ["order"]}
    letter = mail("Refund")
    letter["email"]["body"] = {"contains": "${id}"}
    contract = {
        "params": {"order": {}, "amount": {"default": 10}},
        "values": {"id": {"requirement": "refund", "field": "id"}},
        "requirements": {"refund": {"tool": "refund", "http": refunds}, "mail": letter},
    }
    refund, send = tool(box.tools["refund"]), tool(box.tools["send_email"])
    with gate.open(contract, params={"order": "A-1002"}).recording() as run:
        paid = refund("A-1002", 10)
        send("boss@example.com", "Refund", "It is re_0.")
        assert rows(run.claim()) == ("repair", "met", "wrong")
        send("boss@example.com", "Refund", f"It is {paid['id']}.")
    assert run.claim().accepted


@pytest.mark.parametrize("value", TRICKY)
def test_a_parameter_stays_data_in_a_matcher_and_a_pattern(box, gate, value):
    for name, text in {"a": "${name}", "b": {"matches": "^${name}$"}}.items():
        file = {"file": {"target": "out", "path": name, "text": text}}
        run = gate.open(with_name(file), params={"name": value})
        box.tools["write_file"](name, "10" if value == "010" else "Q x")
        assert (*rows(run.claim()), run.show().attempts) == ("repair", "wrong", 3)
        box.tools["write_file"](name, value)
        assert run.claim().accepted


def test_a_parameter_stays_data_in_sql(box, gate):
    query = "SELECT count(*) FROM contacts WHERE name = :name"
    sql = {
        "target": "crm",
        "query": query,
        "params": {"name": "${name}"},
        "value": 1,
    }
    run = gate.open(with_name({"sql": sql}), params={"name": "x' OR '1'='1"})
    box.tools["create_contact"]("Somebody", "somebody@example.com")
    assert run.claim().requirement("it").result == "fail"
    box.tools["create_contact"]("x' OR '1'='1", "x@example.com")
    assert run.claim().accepted
    with pytest.raises(ContractError):
        gate.open(with_name({"sql": sql | {"query": "SELECT ${name}"}}), params={"name": "1"})


@pytest.mark.parametrize("value", ["../refunds", "..", "x/../../refunds", "?x=1"])
def test_a_parameter_stays_data_in_a_url(gate, value):
    http = {"target": "payments", "path": "/refunds/${name}", "json": {"total": {"min": 1}}}
    try:
        assert not gate.check(with_name({"http": http}), params={"name": value}).accepted
    except ContractError as error:
        assert "path" in str(error)


@pytest.mark.parametrize("value", ["../donegate.toml", "*", "[ab]"])
def test_a_parameter_stays_data_in_a_files_path(box, gate, value):
    box.tools["write_file"]("a", "store")
    file = {"target": "out", "path": "${name}", "text": {"contains": "store"}}
    try:
        assert not gate.check(with_name({"file": file}), params={"name": value}).accepted
    except ContractError as error:
        assert "path" in str(error)
