"""A look stays inside its target, and takes nothing from one look to the next."""

import json

import pytest

from donegate.oracles import CannotLook
from tests.oracles.page.conftest import Visit, redirect, target_at


@pytest.mark.parametrize("how", ["redirect", "script"])
def test_a_navigation_out_of_the_target_is_never_requested(refusal, elsewhere, how):
    url = f"{elsewhere.url}/away"
    reply = redirect(url) if how == "redirect" else f"<p>Hi<script>location = '{url}'</script>"
    assert "outside the target" in refusal(reply)
    assert not elsewhere.requests


def test_a_redirect_cannot_leave_the_targets_path(site):
    site.routes["/blog/page"] = redirect("/admin")
    with pytest.raises(CannotLook, match="outside the target"):
        Visit(f"{site.url}/blog")
    assert [request.path for request in site.requests] == ["/blog/page"]


def test_frames_and_popups_stay_inside_while_scripts_may_come_from_outside(visit, site, elsewhere):
    script = f"document.body.append('loaded'); open('{elsewhere.url}/popup'); open('/hop')"
    elsewhere.routes["/cdn.js"] = (200, {"Content-Type": "text/javascript"}, script)
    site.routes["/hop"] = redirect(f"{elsewhere.url}/hopped")
    html = f"""<body><iframe src="{elsewhere.url}/frame"></iframe><iframe src="/hop"></iframe>
        <script src="{elsewhere.url}/cdn.js"></script><script>setTimeout(Date, 300)</script>"""
    found = visit(html, text="loaded")
    assert found.verdict == "holds" and "frame outside" in found.comparison.notes[0]
    assert [request.path for request in elsewhere.requests] == ["/cdn.js"]


def test_an_allowed_frame_is_read(visit, elsewhere):
    elsewhere.routes["/frame"] = "<h2>Embedded</h2>"
    url = elsewhere.url.replace("127.0.0.1", "localhost")
    keys = {"target": {"allow": url}, "elements": {"text=Embedded": {"count": 1}}}
    assert visit(f"<iframe src='{url}/frame'></iframe>", text="Embedded", **keys).verdict == "holds"


def test_headers_go_to_the_targets_origin_alone(visit, site, elsewhere, monkeypatch):
    monkeypatch.setenv("BLOG_AUTH", "Bearer t0ken-t0ken")
    site.routes["/hop.js"] = redirect(f"{elsewhere.url}/b.js")
    html = f"<p>Hi<script src='{elsewhere.url}/a.js'></script><script src='/hop.js'></script>"
    found = visit(html, target={"headers_env": {"Authorization": "BLOG_AUTH"}})
    sent = {r.headers["Authorization"] for r in site.requests if r.path in ("/page", "/hop.js")}
    assert sent == {"Bearer t0ken-t0ken"}
    assert [request.headers["Authorization"] for request in elsewhere.requests] == [None, None]
    assert "t0ken-t0ken" in found.target.secrets()


def test_no_cookie_storage_or_cache_reaches_the_next_look(visit, site):
    headers = {"Set-Cookie": "seen=1", "Cache-Control": "max-age=600"}
    script = "<script>document.write(localStorage.seen || 'fresh'); localStorage.seen = 1</script>"
    visit((200, headers, f"<p>first {script}"))
    assert visit((200, headers, f"<p>second {script}")).seen.text == "second fresh"
    assert [r.headers["Cookie"] for r in site.requests if r.path == "/page"] == [None, None]


def test_a_saved_state_is_used_and_its_credentials_are_secrets(visit, site, tmp_path):
    cookie = {"name": "sid", "value": "c00kie-value", "domain": "127.0.0.1", "path": "/"}
    stored = {"user": '{"accessToken": "l0cal-token"}', "language": "English"}
    items = [{"name": name, "value": value} for name, value in stored.items()]
    state = {"cookies": [cookie], "origins": [{"origin": site.url, "localStorage": items}]}
    (path := tmp_path / "state.json").write_text(json.dumps(state))
    html = "<body><script>document.write(localStorage.language)</script>"
    found = visit(html, target={"storage_state": str(path)}, text="English")
    assert found.verdict == "holds"
    assert [r.headers["Cookie"] for r in site.requests if r.path == "/page"] == ["sid=c00kie-value"]
    assert found.target.secrets() == {"c00kie-value", "l0cal-token", stored["user"]}


@pytest.mark.parametrize("content", [None, "not json", '{"cookies": 1}'])
def test_a_missing_or_broken_state_says_to_log_in(refusal, tmp_path, content):
    if content:
        (tmp_path / "state.json").write_text(content)
    assert "donegate login" in refusal(target={"storage_state": str(tmp_path / "state.json")})


def test_the_probe_says_what_it_saw_or_what_to_fix(site):
    site.routes["/"] = "<title>Blog</title><p>Hi"
    assert 'answers 200: "Blog"' in target_at(site.url).probe()
    with pytest.raises(CannotLook, match="UNSET_SECRET"):
        target_at(site.url, secrets_env=["UNSET_SECRET"]).probe()
