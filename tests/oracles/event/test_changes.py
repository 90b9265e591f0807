import pytest

from donegate.core.errors import ContractError
from tests.support.caldav import vevent

REVIEW = {"title": "Q3 review", "start": "2027-01-12T10:00:00+01:00"}
TIMES = ("20270112T090000Z", "20270112T093000Z")
BOSS = "ATTENDEE;PARTSTAT=NEEDS-ACTION:mailto:boss@example.com"
RIGHT = vevent("a")
LATE = vevent("a", "Q3 review", "20270112T100000Z", "20270112T103000Z")
OLD = vevent("old", "Q3 review", "20251012T090000Z", "20251012T093000Z")
LUNCH = vevent("lunch", "Lunch", "20270112T120000Z", "20270112T130000Z")


def review(*lines, uid="a"):
    return vevent(uid, "Q3 review", *TIMES, *lines)


def edited(event, line):
    return event.replace("END:VEVENT", f"{line}\r\nEND:VEVENT")


BOOKINGS = {
    "booked": ([], [RIGHT, LUNCH], "met"),
    "not booked": ([], [LUNCH], "not_landed"),
    "an old one is not ours": ([OLD], [OLD], "not_landed"),
    "beside an old one": ([OLD], [OLD, RIGHT], "met"),
    "beside an old one that somebody edits": ([OLD], [edited(OLD, "LOCATION:B"), RIGHT], "met"),
    "moved here": ([LATE], [RIGHT], "met"),
    "moved elsewhere": ([OLD], [LATE.replace("UID:a", "UID:old")], "wrong start"),
    "wrong year": ([], [RIGHT.replace("2027", "2026")], "wrong start"),
    "wrong zone": ([], [LATE], "wrong start"),
    "wrong case": ([], [vevent("a", "q3 Review")], "wrong title"),
    "twice": ([], [RIGHT, vevent("b")], "duplicated"),
    "listed twice": ([], [RIGHT, RIGHT], "met"),
    "already there": ([RIGHT], [RIGHT], "already_true"),
    "already there and booked again": ([RIGHT], [RIGHT, vevent("b")], "duplicated"),
    "already there under a new uid": ([RIGHT], [vevent("b")], "already_true"),
    "a series": ([], [review("RRULE:FREQ=WEEKLY")], "wrong repeats"),
    "a series of one": ([], [review("RRULE:FREQ=WEEKLY;COUNT=1")], "met"),
    "cancelled": ([], [review("STATUS:CANCELLED")], "not_landed"),
    "all day": ([], [vevent("a", "Q3 review", ";VALUE=DATE:20270112", "")], "wrong start"),
    "no readable time": ([], [vevent("a", "Q3 review", "soon", "")], "unobservable"),
}


@pytest.mark.parametrize("case", BOOKINGS)
def test_a_booking(feed, case):
    before, after, expected = BOOKINGS[case]
    assert feed(before, after, **REVIEW) == expected


def test_a_rewritten_stamp_or_an_acceptance_is_no_change(feed):
    before = review(BOSS)
    after = (
        edited(before, "SEQUENCE:4").replace("NEEDS-ACTION", "ACCEPTED").replace("1201T", "1224T")
    )
    assert feed([before], [after], title="Q3 review") == "not_landed"


def test_with_no_start_a_new_event_counts_beside_an_old_one(feed):
    assert feed([OLD], [OLD, RIGHT], title="Q3 review") == "met"


def test_a_new_event_at_the_time_under_another_title_is_pointed_out(feed):
    assert "Quarterly" in feed.decide([], [vevent("a", "Quarterly")], **REVIEW).feedback


@pytest.mark.parametrize(
    ("call", "diagnosis"),
    [
        ({"args": {"summary": "Quarterly"}, "result": "ok"}, "wrong"),
        ({"result": {"uid": "event-17"}}, "wrong"),
        ({"args": {"summary": "Q3 review"}, "result": "ok"}, "not_landed"),
    ],
)
def test_an_event_that_our_call_booked_under_another_title_is_ours(feed, call, diagnosis):
    feed.write()
    contract = feed.contract(REVIEW)
    contract["requirements"]["it"]["tool"] = "book"
    run = feed.gate.open(contract)
    feed.write(vevent("event-17", "Quarterly"))
    trace = {"calls": [{"tool": "book", **call}]}
    assert run.claim(trace).requirement("it").diagnosis == diagnosis
    feed.write(vevent("event-17", "Quarterly"), RIGHT)
    assert run.claim(trace).accepted == (diagnosis == "not_landed")


def test_identify_makes_the_title_an_assertion(feed):
    assert feed([], [vevent("a", "Quarterly")], identify="start", **REVIEW) == "wrong title"


def test_a_uid_wants_that_event_moved_and_not_a_new_one(feed):
    assert feed([LATE], [LATE, vevent("b")], uid="a", **REVIEW) == "not_landed"


def test_count_and_only(feed):
    assert feed([OLD], [OLD, LUNCH], title="Q3 review", count=0) == "preserved"
    assert feed([], [RIGHT], title="Q3 review", count=0) == "violated"
    decision = feed.decide([LUNCH], [vevent("c")], only=True, **REVIEW)
    assert not decision.accepted
    assert "Lunch" in repr(decision)


def test_only_allows_a_move_by_deleting_and_booking(feed):
    assert feed.decide([LATE, LUNCH], [vevent("b"), LUNCH], only=True, **REVIEW).accepted


def test_an_event_that_one_run_booked_can_be_moved_and_removed_by_later_ones(feed):
    assert feed([], [LATE], title="Q3 review") == "met"
    assert feed([LATE], [RIGHT], **REVIEW) == "met"
    assert feed([RIGHT], [], gone=True, **REVIEW) == "met"


def test_a_series_can_be_asked_for(feed):
    weekly = review("RRULE:BYDAY=TU;INTERVAL=1;FREQ=WEEKLY")
    assert feed.check(weekly, repeats="FREQ=WEEKLY;BYDAY=TU", **REVIEW) == "pass"
    assert feed.check(RIGHT, repeats=True, **REVIEW) == "fail"
    assert feed([], [weekly], recurring=True, **REVIEW) == "met"


REMOVALS = {
    "deleted": ([RIGHT, LUNCH], [LUNCH], "met"),
    "cancelled": ([RIGHT], [review("STATUS:CANCELLED")], "met"),
    "left": ([RIGHT], [RIGHT], "not_landed"),
    "moved": ([RIGHT], [LATE], "wrong gone"),
    "renamed": ([RIGHT], [vevent("a", "Old")], "not_landed"),
    "never there": ([LUNCH], [LUNCH], "already_true"),
    "the wrong one": ([RIGHT, OLD], [RIGHT], "wrong start"),
    "under a new uid": ([RIGHT], [vevent("b")], "not_landed"),
    "booked anew": ([RIGHT], [review(BOSS, uid="b")], "wrong gone"),
    "one of two": ([RIGHT, vevent("b")], [RIGHT], "unobservable"),
}


@pytest.mark.parametrize("case", REMOVALS)
def test_a_removal(feed, case):
    before, after, expected = REMOVALS[case]
    assert feed(before, after, gone=True, **REVIEW) == expected


def test_removing_one_too_many_is_not_accepted(feed):
    decision = feed.decide([RIGHT, OLD], [], gone=True, **REVIEW)
    assert (decision.accepted, "Put it back" in decision.feedback) == (False, True)


def test_check_takes_gone_as_not_there_now(feed):
    assert feed.check(LUNCH, gone=True, **REVIEW) == "pass"
    assert feed.check(RIGHT, gone=True, **REVIEW) == "fail"


def test_attendees(feed):
    def result(wanted, *lines):
        return feed.check(review(*lines), attendees=wanted, **REVIEW)

    host = ("ORGANIZER:mailto:me@example.com", "ATTENDEE:MAILTO:Me@Example.com")
    room = "ATTENDEE;CUTYPE=ROOM:mailto:room@example.com"
    alarm = "BEGIN:VALARM\r\nACTION:EMAIL\r\nATTENDEE:mailto:x@example.com\r\nEND:VALARM"
    assert result("boss@example.com", *host, room, BOSS, alarm) == "pass"
    assert result(["me@example.com", "boss@example.com"], *host, BOSS) == "pass"
    assert (
        result("boss@example.com", 'ATTENDEE;CN="B: x";EMAIL=boss@example.com:urn:uuid:1') == "pass"
    )
    assert result("boss@example.com", "ATTENDEE:urn:uuid:1") == "unknown"
    assert result("boss@example.com", BOSS, "ATTENDEE:mailto:x@example.com") == "fail"
    assert result("boss@example.com", "ORGANIZER:mailto:boss@example.com") == "fail"
    assert result({"min": 1}, *host) == "fail"


def test_a_description_in_html_is_read_as_it_shows(feed):
    event = review('DESCRIPTION:<b>Sales</b> &amp\\; <a href="https://example.com/a">costs</a>')
    assert feed.check(event, title="Q3 review", description="Sales & costs") == "pass"
    link = {"contains": "https://example.com/a"}
    assert feed.check(event, title="Q3 review", description=link) == "pass"
    assert feed.check(event, title="Q3 review", description={"contains": "href"}) == "fail"


def test_location_and_description(feed):
    event = review("LOCATION:Room 4\\, Berlin", "DESCRIPTION:Bring\\nthe num\r\n bers")
    assert feed.check(event, location="Room 4, Berlin", description="Bring the numbers") == "pass"
    assert feed([], [event], location="Room 5", description="x", **REVIEW) == (
        "wrong location description"
    )


def test_a_block_that_makes_no_sense_is_refused(feed):
    feed.write()
    for block, message in [
        ({}, "asserts nothing"),
        ({"start": "2027-01-12 10:00"}, "no time zone"),
        (REVIEW | {"end": "2027-01-12T08:00:00Z"}, "before `start`"),
        (REVIEW | {"identify": "titel"}, "Did you mean `title`"),
        ({"occurrence": "2027-01-12"}, "which series"),
        ({"gone": True}, "which event"),
    ]:
        with pytest.raises(ContractError, match=message):
            feed.gate.open(feed.contract(block))
