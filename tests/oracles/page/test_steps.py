from tests.oracles.page.conftest import ORACLE, redirect

ACTIVE = {"interactive": True}
FORM = """<h1>Contact</h1><form method="post" action="/send" onsubmit="return valid()">
<input id="phone" name="phone" value="1"><p id="error" hidden>Phone is required</p>
<select name="topic"><option value="a">Sales<option value="b">Support</select>
<input type="checkbox" name="agree"><button>Send</button><button id="off" disabled>Off</button>
</form><script>
const valid = () => Boolean(phone.value) || (setTimeout(() => error.hidden = false, 100), false);
</script>"""


def test_steps_are_done_in_order_and_the_last_page_is_judged(visit, site):
    site.routes["/send"] = redirect("/thanks", 303)
    site.routes["/thanks"] = "<h1>Thanks</h1>"
    steps = [
        {"fill": {"#phone": ""}},
        {"click": "text=Send"},
        {"expect": {"elements": {"#phone + #error": "Phone is required"}}},
        {"fill": {"selector": "#phone", "value": 555}},
        {"select": "select", "value": "Support"},
        {"check": "[name=agree]"},
        {"press": {"#phone": "Enter"}},
    ]
    found = visit(FORM, target=ACTIVE, steps=steps, url="/thanks", text="Thanks")
    assert found.verdict == "holds" and "steps.3.elements.#phone + #error.text" in found.ok
    assert [r.body for r in site.requests if r.command == "POST"] == [b"phone=555&topic=b&agree=on"]
    assert ORACLE.acts(found.block)


def test_an_expectation_that_is_not_met_is_wrong(visit):
    steps = [{"fill": {"#phone": "required"}}, {"expect": {"text": {"contains": "required"}}}]
    assert visit(FORM, target=ACTIVE, steps=steps).verdict == "wrong"


def test_a_step_that_cannot_be_done_fails_and_ends_the_steps(visit, site):
    for step in ({"click": "#nothing"}, {"click": "#off"}, {"select": {"select": "Jobs"}}):
        found = visit(FORM, target=ACTIVE, steps=[step, {"click": "text=Send"}], title="x")
        assert found.ok == {"steps.1": False}
    assert not [request for request in site.requests if request.command == "POST"]


def test_steps_on_a_missing_page_are_missing(visit):
    assert visit(target=ACTIVE, steps=[{"click": "h1"}], title="Not found").verdict == "missing"


def test_a_server_error_after_a_step_cannot_be_looked_past(refusal, site):
    site.routes["/send"] = (500, {}, "Oops")
    keys = {"steps": [{"click": "text=Send"}], "text": {"not_contains": "error"}}
    assert "500" in refusal(FORM, target=ACTIVE, **keys)


def test_steps_that_meet_a_login_wall_cannot_look(refusal, site):
    site.routes["/login"] = "<h1>Sign in</h1><input type=password>"
    steps = [{"click": "#save"}, {"expect": {"text": "Saved"}}]
    assert "login" in refusal(redirect("/login"), target=ACTIVE, steps=steps)


def test_an_error_that_fades_away_is_no_pass(visit):
    html = """<button onclick="p.append('Error'); setTimeout(() => p.remove(), 1500)">Go</button>
        <p id=p></p>"""
    found = visit(html, target=ACTIVE, steps=[{"click": "button"}], text={"not_contains": "Error"})
    assert found.verdict in ("unknown", "wrong")


def test_steps_are_not_done_on_a_target_that_is_not_interactive(refusal, site):
    assert "interactive" in refusal(FORM, steps=[{"click": "text=Send"}], title="x")
    assert not site.requests
