from shop import prices


def test_total_adds_the_prices():
    assert prices.total([10, 20]) == 30
