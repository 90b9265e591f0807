"""Page blocks in contracts: what is refused, the brief, listings, wrong worlds, whole runs."""

import pytest
import yaml

from donegate import Gate
from donegate.core.errors import ContractError
from donegate.oracles import CannotLook, Comparing
from donegate.oracles.page.seen import PageSeen
from tests.oracles.page.conftest import ORACLE, block_of, redirect, target_at, verdict_of

POST = """<title>Q3 report</title><meta name=keywords content="finance, q3">
<h1>Q3 report</h1><p>Revenue grew by a tenth.</p>"""


@pytest.fixture
def gate(site, tmp_path):
    path = tmp_path / "donegate.toml"
    path.write_text(
        f'[targets.blog]\nkind = "web"\nurl = "{site.url}"\nsettle = 0\ntimeout = 60\n'
        f'[targets.app]\nkind = "web"\nurl = "{site.url}"\ninteractive = true\n'
    )
    with Gate(config=path) as opened:
        yield opened


def contract(**keys):
    page = {"target": "blog", "path": "/page", **keys}
    return {"task": "Publish the post.", "attempts": 5, "requirements": {"post": {"page": page}}}


def test_a_run_goes_from_missing_through_wrong_and_unknown_to_accepted(gate, site):
    run = gate.open(contract(title="Q3 report", meta={"keywords": ["q3", "finance"]}))
    diagnoses = [run.claim().requirement("post").diagnosis]
    for reply in (POST.replace("finance", "sport"), (503, {}, ""), POST):
        site.routes["/page"] = reply
        diagnoses.append((decision := run.claim()).requirement("post").diagnosis)
    assert diagnoses == ["not_landed", "wrong", "unobservable", "met"]
    assert decision.accepted


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"elements": {"h1[": {"count": 0}}}, "not a selector"),
        ({"elements": {"p:nonsense": {"count": 0}}}, "not a selector"),
        ({"elements": {"h1": {"txet": "a"}}}, "`text`"),
        ({"elements": {"h1": {"count": {"min": 0}}}}, "asserts nothing"),
        ({"path": "/../admin"}, "leaves the target"),
        ({"steps": [{"click": "a"}], "title": "a"}, "interactive"),
        ({"target": "app", "steps": [{"click": "a"}]}, "nothing"),
        ({"target": "app", "steps": [{"fill": "a"}], "title": "a"}, "selector"),
        ({"target": "app", "steps": [{"fill": {"a": {"secret": "HOME"}}}], "title": "a"}, "HOME"),
        ({"gone": True, "title": "a"}, "gone"),
        ({"approved": {"text": "../a.txt"}}, "leaves"),
    ],
)
def test_a_bad_block_is_refused_at_open(gate, site, keys, words):
    with pytest.raises(ContractError, match=words):
        gate.open(contract(**keys))
    assert not site.requests


def test_the_brief_is_plain_and_holds_no_password():
    steps = [{"fill": {"#password": "hunter22"}}, {"click": "button"}]
    block = block_of(steps=steps, title={"contains": "Q3"}, elements={"h1": {"count": 1}})
    assert ORACLE.describe(block) == (
        'the page /page on blog: a visitor can fill `#password` with "[secret]", then click'
        ' `button`; the title contains "Q3"; for `h1`, its count is 1'
    )


def test_a_listing_gives_its_links_over_all_its_pages(site, elsewhere):
    site.routes[
        "/list"
    ] = f"""<a href="/posts/a/">A</a><a href="/p/7">B</a><a href="/logout">Out</a>
        <a href="{elsewhere.url}/x">X</a><a rel=next href="/list/2">Older</a>"""
    site.routes["/list/2"] = '<a href="/view?n=1">C</a><a href="/view?n=2">D</a>'
    site.routes["/p/7"] = redirect("/posts/b")
    target = target_at(site.url)
    names = ORACLE.listing("/list", target)

    def listed(path, final=None, canonical=""):
        seen = PageSeen(
            url=site.url + (final or path), canonical=canonical and site.url + canonical
        )
        return ORACLE.listed(block_of(path=path), target, seen, names)

    assert listed("/posts/a") and listed("/posts/A?fresh=1#top") and listed("/view?n=2")
    assert listed("/short", final="/posts/a") and listed("/amp/a", canonical="/posts/a")
    assert listed("/posts/b")
    assert not listed("/posts/new") and not listed("/view?n=3")
    assert not elsewhere.requests and "/logout" not in [request.path for request in site.requests]
    with pytest.raises(CannotLook, match="404"):
        ORACLE.listing("/nothing", target)


def test_each_wrong_world_is_caught_by_its_own_fix(visit):
    found = visit(POST, url={"contains": "/"})

    def verdict(seen, **keys):
        block = block_of(url={"contains": "/"}, **keys)
        return verdict_of(ORACLE.compare(block, found.target, seen, Comparing()))

    worlds = list(ORACLE.wrong_worlds(found.block, found.target, found.seen, Comparing()))
    assert len(worlds) == 4
    for world in worlds:
        fix = yaml.safe_load(world.fix)
        verdicts = verdict(world.observation), verdict(world.observation, **fix)
        assert verdicts == ("holds", "wrong") and verdict(found.seen, **fix) == "holds"
