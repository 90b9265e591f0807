import pytest

from donegate.oracles.event import recurrence
from tests.support.caldav import vevent


def at(day, time="0900"):
    return f";TZID=Europe/Berlin:2027{day}T{time}00"


def series(*lines, time="0900", rule="FREQ=WEEKLY"):
    return vevent("s", "Standup", at("0302", time), "", "DURATION:PT15M", f"RRULE:{rule}", *lines)


def override(day, time, *lines, which=""):
    which = f"RECURRENCE-ID{which}{at(day)}"
    return vevent("s", "Standup", at(day, time), "", "DURATION:PT15M", which, *lines)


# The clocks go forward two days before this one.
ONE = {"title": "Standup", "occurrence": "2027-03-30T09:00:00+02:00"}
MOVED = ONE | {"start": "2027-03-30T11:00:00+02:00"}
DROPPED = f"EXDATE{at('0330')}"
SINGLE = vevent("new", "Standup", at("0330", "1100"), at("0330", "1115"))

MOVES = {
    "moved": ([series(), override("0330", "1100")], "met"),
    "dropped and booked singly": ([series(DROPPED), SINGLE], "met"),
    "beside an acceptance": ([series(), override("0330", "1100"), override("0406", "0900")], "met"),
    "left": ([series()], "not_landed"),
    "to another time": ([series(), override("0330", "1200")], "wrong start"),
    "another one": ([series(), override("0406", "1100")], "wrong start rest_unchanged"),
    "the whole series": ([series(time="1100")], "wrong occurrence rest_unchanged"),
    "and all later ones": (
        [series(), override("0330", "1100", which=";RANGE=THISANDFUTURE")],
        "wrong rest_unchanged",
    ),
    "and one dropped": (
        [series(f"EXDATE{at('0406')}"), override("0330", "1100")],
        "wrong rest_unchanged",
    ),
    "booked singly but not dropped": ([series(), SINGLE], "wrong occurrence"),
}


@pytest.mark.parametrize("case", MOVES)
def test_moving_one_occurrence(feed, case):
    after, expected = MOVES[case]
    assert feed([series()], after, **MOVED) == expected


def test_an_occurrence_may_be_named_by_its_day(feed):
    after = [series(), override("0330", "1100")]
    assert feed([series()], after, **MOVED | {"occurrence": "2027-03-30"}) == "met"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([series(), SINGLE], "wrong occurrence"),
        ([SINGLE], "wrong rest_unchanged"),
        ([series(DROPPED), SINGLE], "met"),
    ],
)
def test_a_new_event_on_that_day_is_not_the_occurrence(feed, after, expected):
    assert feed([series()], after, **MOVED | {"occurrence": "2027-03-30"}) == expected


def test_an_occurrence_that_was_moved_before_is_already_true(feed):
    both = [series(), override("0330", "1100")]
    assert feed(both, both, **MOVED) == "already_true"


CANCELLATIONS = {
    "excluded": ([series(DROPPED)], "met"),
    "excluded in UTC": ([series("EXDATE:20270330T070000Z")], "met"),
    "cancelled": ([series(), override("0330", "0900", "STATUS:CANCELLED")], "met"),
    "left": ([series()], "not_landed"),
    "moved": ([series(), override("0330", "1100")], "wrong gone"),
    "another one": ([series(f"EXDATE{at('0406')}")], "wrong gone rest_unchanged"),
    "the whole series": ([], "wrong rest_unchanged"),
    "the series ended": (
        [series(rule="FREQ=WEEKLY;UNTIL=20270329T000000Z")],
        "wrong rest_unchanged",
    ),
}


@pytest.mark.parametrize("case", CANCELLATIONS)
def test_cancelling_one_occurrence(feed, case):
    after, expected = CANCELLATIONS[case]
    assert feed([series()], after, gone=True, **ONE) == expected


@pytest.mark.parametrize(
    ("after", "expected"), [([series(DROPPED)], "met"), ([], "wrong rest_unchanged")]
)
def test_a_start_names_the_occurrence_that_must_go(feed, after, expected):
    assert feed([series()], after, gone=True, title="Standup", start=ONE["occurrence"]) == expected


def test_a_series_is_not_gone_for_losing_one_occurrence(feed):
    assert feed([series()], [series(DROPPED)], gone=True, title="Standup") == "wrong gone"


def test_only_occurrences_that_take_place_are_found(feed):
    def result(*components):
        return feed.check(*components, title="Standup", start=ONE["occurrence"])

    assert result(series()) == "pass"
    assert result(series(rule="FREQ=WEEKLY;UNTIL=20270330T070000Z")) == "pass"
    assert result(series(f"RDATE{at('0330')}", rule="FREQ=YEARLY")) == "pass"
    assert result(series(rule="FREQ=WEEKLY;UNTIL=20270330T065959Z")) == "fail"
    assert result(series(rule="FREQ=WEEKLY;COUNT=4")) == "fail"
    assert result(series(DROPPED)) == "fail"
    assert result(series(), override("0330", "0900", "STATUS:CANCELLED")) == "fail"
    assert result(series(), override("0323", "1100", which=";RANGE=THISANDFUTURE")) == "fail"
    assert result(series(rule="FREQ=SOMETIMES")) == "unknown"


def test_a_slot_is_not_free_while_a_series_cannot_be_expanded(feed):
    assert feed.check(series(rule="FREQ=SOMETIMES"), start=ONE["occurrence"], count=0) == "unknown"
    assert feed.check(series(DROPPED), start=ONE["occurrence"], count=0) == "pass"


def test_a_rule_that_never_gives_a_date_is_unknown(feed, monkeypatch):
    monkeypatch.setattr(recurrence, "RULE_SECONDS", 0.3)
    endless = series(rule="FREQ=SECONDLY;BYSETPOS=2")
    assert feed.check(endless, gone=True, **ONE) == "unknown"
    assert feed.check(endless, vevent("a"), title="Q3 review") == "pass"
