"""What a person sees, and nothing else."""

import io

from PIL import Image

HIDDEN = """<!doctype html><h1>Shown</h1>
<p style="display:none">undisplayed</p><p style="visibility:hidden">invisible</p>
<div style="opacity:0"><p>transparent</p></div><p style="color:transparent">inkless</p>
<p style="position:absolute;left:-9999px">offscreen</p><p style="font-size:0">tiny</p>
<p style="position:fixed;top:100%">undocked</p><p style="color:#fff">whitened</p>
<p style="position:absolute;clip:rect(0,0,0,0)">screenreader</p><p hidden>flagged</p>
<div style="height:0;overflow:hidden"><p>collapsed</p></div><p style="transform:scale(0)">shrunk</p>
<details><summary>More</summary>folded</details><template>templated</template>
<noscript>scriptless</noscript><input value="typed"><textarea>drafted</textarea>
<iframe style="display:none" srcdoc="unframed"></iframe>
<img alt="" src="/broken.png" width=50 height=50>
"""

SHOWN = """<!doctype html><style>.new::after{content:" badge"}</style>
<p>Reve<b>nue</b> <i>grew</i></p><table><tr><td>10</td><td>20</td></tr></table>
<div style="visibility:hidden"><p style="visibility:visible">unveiled</p></div>
<div style="display:contents">unboxed</div><p class="new">new</p>
<div style="height:40px;overflow:auto"><p style="margin-top:300px">scrollable</p></div>
<div style="height:0;overflow:hidden"><p style="position:absolute">escaped</p></div>
<div style="position:relative"><div style="background:#000;height:60px"></div>
<p style="position:absolute;top:0;color:#fff">hero</p></div>
<p style="background:linear-gradient(red,blue);background-clip:text;color:transparent">gradient</p>
<x-card id="open"><span>slotted</span></x-card><x-card id="closed"></x-card>
<x-card><template shadowrootmode="closed"><p>declared</p></template></x-card>
<iframe srcdoc="<h2>framed</h2>"></iframe><iframe sandbox srcdoc="<h2>sandboxed</h2>"></iframe>
<div style="height:3000px"></div><p>below the fold</p>
<script>
document.querySelector("#open").attachShadow({mode: "open"}).innerHTML = "<h2>shadow</h2><slot>";
document.querySelector("#closed").attachShadow({mode: "closed"}).innerHTML = "<h2>sealed</h2>";
Element.prototype.getClientRects = () => [];
</script>"""


def test_the_designs_example_holds_and_gives_its_values(visit, site):
    found = visit(
        """<title>Q3 report - Blog</title><meta name="Keywords" content="Finance, q3">
        <meta property="og:type" content="article">
        <article><h1>Q3  report</h1><p>Revenue grew.</p></article>""",
        status=200,
        url="/page/",
        slug="page",
        title={"contains": "Q3"},
        meta={"keywords": {"contains": ["finance", "q3"]}, "og:type": "article"},
        text={"contains": "Revenue grew", "not_contains": "lorem"},
        elements={"article h1": {"text": "Q3 report", "count": 1}},
    )
    assert found.verdict == "holds"
    values = {"url": f"{site.url}/page", "slug": "page", "title": "Q3 report - Blog"}
    assert found.comparison.values == values


def test_each_field_can_fail(visit):
    found = visit(
        """<title>Q2</title><meta name="keywords" content="refinance, q3"><h1>Q2</h1><h1>Lorem</h1>
        <input id="a" value="1" disabled><input id="b" type="checkbox"><a href="/x">Go</a>""",
        status=201,
        url="/other",
        slug="other",
        title="Q3",
        meta={"keywords": {"contains": "finance"}, "description": "About Q3"},
        text={"not_contains": "lorem"},
        elements={
            "h1": {"text": "Q3", "count": 1},
            "#a": {"value": "2", "enabled": True},
            "#b": {"checked": True, "visible": False},
            "a": {"attributes": {"href": "/y"}},
            "table": {},
        },
    )
    assert set(found.ok.values()) == {False}
    assert len(found.ok) == 15


def test_what_a_person_cannot_see_does_not_count(visit):
    elements = {"p": {"count": 0}, "img": {"count": 0}, "p[hidden]": {"visible": False}}
    found = visit(HIDDEN, elements=elements)
    assert found.seen.text.split() == ["Shown", "More"]
    assert found.verdict == "holds"


def test_what_a_person_can_see_counts_wherever_it_is(visit):
    found = visit(SHOWN, elements={"h2": {"count": 4}, "#open h2": "shadow"})
    assert " ".join(found.seen.text.split()) == (
        "Revenue grew 10 20 unveiled unboxed new badge scrollable escaped hero gradient shadow"
        " slotted sealed declared framed below the fold sandboxed"
    )
    assert found.verdict == "holds"


def test_one_element_must_have_it_all_and_none_may_have_what_is_denied(visit):
    found = visit(
        """<link rel="canonical" href="/q3"><a href="/a">One</a> <a href="/b">Two</a>
        <ul><li>Milk<li>Eggs</ul><button required style="text-transform:uppercase">Save</button>""",
        elements={
            "a": {"text": "One", "attributes": {"href": "/b"}},
            "body a": {"text": "Two", "attributes": {"href": "/b"}},
            "li": {"not_contains": "eggs"},
            "ul li": ["Milk", "Eggs"],
            "link[rel=canonical]": {"attributes": {"href": "/q3"}},
            "button:has-text('Save')": {"text": "SAVE", "attributes": {"required": True}},
            "//ul/li": {"count": 2},
        },
    )
    failed = {field for field, ok in found.ok.items() if not ok}
    assert failed == {"elements.a.attributes.href", "elements.li.text"}


def test_text_past_the_limit_leaves_absence_unknown(visit):
    found = visit("<p>" + "word " * 110_000 + "lorem", text={"not_contains": "lorem"})
    assert found.verdict == "unknown"


def test_the_viewport_decides_what_is_seen_and_fixtures_are_handed_over(visit):
    found = visit(
        """<style>@media (max-width: 500px) { nav { display: none } }</style>
        <nav>Menu</nav><h1>Title</h1><p style="height:2000px">Body</p>""",
        viewport="390x600",
        approved={"screenshot": "a.png", "text": "a.txt"},
    )
    assert found.looking.snapshots["a.txt"] == b"Title\nBody\n"
    picture = Image.open(io.BytesIO(found.looking.snapshots["a.png"]))
    assert picture.width == 390 and picture.height > 2000


def test_a_drop_cap_is_part_of_its_word(visit):
    cap = '<p><span style="float:left;font-size:3em">{}</span>{}</p>'
    found = visit(cap.format("R", "evenue grew") + cap.format("1", "0 items"))
    assert found.seen.text.split() == ["Revenue", "grew", "1", "0", "items"]
