"""Late content gives neither a false pass nor a false fail."""

import threading

import pytest

from tests.oracles.page.conftest import redirect

SHOW = "document.body.append('late words')"
LATE = {
    "timer": f"setTimeout(() => {SHOW}, 700)",
    "long timer": f"setTimeout(() => {SHOW}, 2300)",
    "fetches": f"fetch('/slow').then(r => r.text()).then(() => fetch('/slow')).then(() => {SHOW})",
    "xhr": f"x = new XMLHttpRequest; x.open('GET', '/slow'); x.onload = () => {SHOW}; x.send()",
    "import": "import('/slow.js')",
    "frames": f"n = 0; (f = () => ++n < 20 ? requestAnimationFrame(f) : {SHOW})()",
    "interval": f"n = 0; i = setInterval(() => ++n == 4 && (clearInterval(i), {SHOW}), 100)",
    "fade": "document.body.innerHTML += '<p id=p style=opacity:0>late words';"
    "p.animate({opacity: 1}, {delay: 400, duration: 1, fill: 'forwards'})",
    "scroll": "document.body.innerHTML += '<p id=p style=margin-top:2000px>.';"
    f"new IntersectionObserver(([e]) => e.isIntersecting && {SHOW}).observe(p)",
    "reload": "setTimeout(() => location = '/page/', 200)",
}


def slowly(reply):
    return lambda request: threading.Event().wait(0.2) or reply


@pytest.mark.parametrize("how", LATE)
def test_late_text_is_waited_for(visit, site, how):
    site.routes["/slow"] = slowly("ok")
    site.routes["/slow.js"] = slowly((200, {"Content-Type": "text/javascript"}, SHOW))
    site.routes["/page/"] = "<p>late words"
    found = visit(f"<h1>Shop</h1><script>{LATE[how]}</script>", text={"not_contains": "late"})
    assert found.verdict == "wrong"


def test_late_text_is_no_false_fail(visit):
    html = f"<h1>Shop</h1><script>{LATE['timer']}</script>"
    assert visit(html, text={"contains": "late words"}).verdict == "holds"


def test_a_meta_refresh_is_followed(visit, site):
    site.routes["/other"] = "<h1>Other</h1>"
    found = visit('<meta http-equiv="refresh" content="1;url=/other"><p>Moving')
    assert found.ok["url"] is False


def test_a_ticking_clock_and_an_unread_reply_do_not_keep_a_page_unsettled(visit, site):
    site.routes["/ping"] = (200, {"Cache-Control": "no-store"}, "pong")
    script = "fetch('/ping'); setInterval(() => t.textContent = Date.now(), 100)"
    found = visit(f"<h1>Shop</h1><p id=t></p><script>{script}</script>", text={"not_contains": "x"})
    assert found.verdict == "holds"


def test_a_page_that_polls_for_ever_is_judged(visit, site):
    site.routes["/ping"] = "pong"
    script = "(f = () => fetch('/ping').then(() => setTimeout(f, 50)))()"
    found = visit(f"<h1>Shop</h1><script>{script}</script>", text={"not_contains": "x"})
    assert found.verdict == "holds"


def test_on_a_page_that_never_finishes_only_presence_counts(visit, site):
    over = threading.Event()
    site.routes["/never"] = lambda request: over.wait(60) and "ok"
    html = "<title>Shop</title><h1>Shop</h1><script>fetch('/never')</script>"
    keys = {
        "title": "Shop",
        "text": {"not_contains": "x"},
        "elements": {"li": {"count": 0}, "p": {}},
    }
    found = visit(html, target={"timeout": 4}, **keys)
    ignored = visit(html, target={"ignore_requests": ["/never"]}, **keys)
    over.set()
    unknown = {field for field, ok in found.ok.items() if ok is None}
    assert unknown == {"text", "elements.li.count", "elements.p.visible"}
    assert ignored.ok["text"] and ignored.ok["elements.p.visible"] is False


@pytest.mark.parametrize(
    "html",
    [
        "<div id=app></div><script>throw 1</script>",
        "<h1>Orders</h1><p>Loading…</p>",
        "<h1>Orders</h1><script>fetch('/api')</script>",
        "<h1>Orders</h1><script src='/lost.js'></script>",
    ],
)
def test_absence_on_a_page_that_did_not_fill_is_unknown(visit, site, html):
    site.routes["/api"] = (500, {}, "")
    assert visit(html, elements={"li": {"count": 0}}).verdict == "unknown"


def test_wait_for_holds_the_judgement_back(visit):
    found = visit("<h1>Orders</h1>", wait_for="table", text={"not_contains": "failed"})
    assert found.verdict == "unknown"


def test_a_script_that_never_yields_cannot_hang_the_gate(visit, refusal):
    assert "within 1.5 s" in refusal("<p>Hi<script>for (;;);</script>", target={"timeout": 1.5})
    assert visit("<script>alert(1); confirm(2)</script><p>Hi", text="Hi").verdict == "holds"


def test_a_redirect_loop_cannot_be_looked_at(refusal):
    assert "circle" in refusal(redirect("/page"))
