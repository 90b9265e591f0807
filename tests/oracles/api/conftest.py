import json
from urllib.parse import parse_qsl, urlsplit

import pytest

REFUND = {"path": "/refunds", "items": "$.data", "fields": {"order": "A-17", "amount": 25}}


def reply(body, status=200, **headers):
    return status, {"Content-Type": "application/json", **headers}, json.dumps(body)


def asked(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def refund(id, order="A-17", amount=25, **more):
    return {"id": id, "order": order, "amount": amount, "status": "succeeded", **more}


@pytest.fixture
def api(gated, site):
    return gated("http", kind="http", url=site.url)


@pytest.fixture
def exact(gated, site):
    return gated("http", kind="http", url=site.url, authoritative=True)


@pytest.fixture
def refunds(site):
    records = [refund("re_old", "A-1", 10)]
    site.routes["/refunds"] = reply_of(lambda: {"data": records})
    return records


def reply_of(body):
    return lambda request: reply(body())
