import pytest

from tests.support.caldav import vcalendar, vevent

TEN = {"title": "Q3 review", "start": "2027-01-12T10:00:00+01:00"}


def in_zone(tzid, time="20270112T100000"):
    return vevent("a", "Q3 review", f";TZID={tzid}:{time}" if tzid else time, "")


def vtimezone(tzid, winter, summer):
    parts = [("STANDARD", summer, winter, 10, "03"), ("DAYLIGHT", winter, summer, 3, "02")]
    rules = "".join(
        f"BEGIN:{name}\r\nDTSTART:16010101T{hour}0000\r\nTZOFFSETFROM:{a}\r\nTZOFFSETTO:{b}\r\n"
        f"RRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH={month}\r\nEND:{name}\r\n"
        for name, a, b, month, hour in parts
    )
    return f"BEGIN:VTIMEZONE\r\nTZID:{tzid}\r\n{rules}END:VTIMEZONE"


def test_zones_by_their_usual_names(feed):
    for tzid in ("Europe/Berlin", '"W. Europe Standard Time"', "/vendor.example/1/Europe/Berlin"):
        assert feed.check(in_zone(tzid), **TEN) == "pass"
    assert feed.check(in_zone("Eastern Standard Time"), **TEN) == "fail"


@pytest.mark.parametrize("tzid", ["Head Office", ""])
def test_an_unknown_zone_is_unknown_until_the_target_settles_it(feed, tzid):
    assert feed.check(in_zone(tzid), **TEN) == "unknown"
    assert feed.check(in_zone(tzid), target="berlin", **TEN) == "pass"
    assert feed.check(in_zone(tzid, "20260112T100000"), **TEN) == "fail"


def test_a_custom_zone_belongs_to_its_own_document(feed):
    home, away = vtimezone("Office", "+0100", "+0200"), vtimezone("Office", "-0500", "-0400")
    assert feed.check(home, in_zone("Office"), **TEN) == "pass"
    assert feed.check(away, in_zone("Office"), **TEN) == "fail"
    assert feed.check(in_zone("Office"), **TEN) == "unknown"
    assert (
        feed.check(in_zone("Office", "20270701T100000"), home, start="2027-07-01T08:00Z") == "pass"
    )


def test_a_naive_contract_time_is_in_the_targets_zone(feed):
    assert feed.check(vevent("a"), target="berlin", start="12 January 2027 10:00") == "pass"
    assert feed.check(vevent("a"), target="berlin", start="2027-01-12 09:00") == "fail"


def test_the_hour_that_comes_twice_equals_itself(feed):
    event = in_zone("Europe/Berlin", "20271031T023000")
    assert feed.check(event, target="berlin", start="2027-10-31T02:30") == "pass"
    assert feed.check(event, start="2027-10-31T02:30+02:00") == "pass"
    assert feed.check(event, start="2027-10-31T02:30+01:00") == "fail"


def test_all_day_events_are_dates(feed):
    day = vevent("a", "Offsite", ";VALUE=DATE:20270112", "")
    two = vevent("a", "Offsite", ";VALUE=DATE:20270112", ";VALUE=DATE:20270114")
    assert feed.check(day, start="2027-01-12", end="2027-01-13") == "pass"
    assert feed.check(day, start="2027-01-12", end="2027-01-12") == "pass"
    assert feed.check(two, start="2027-01-12", end="2027-01-13") == "fail"
    assert feed.check(day, start="2027-01-12T00:00:00Z") == "fail"


def test_an_end_may_be_a_duration(feed):
    event = vevent("a", "Q3 review", "20270112T090000Z", "", "DURATION:PT30M")
    assert feed.check(event, end="2027-01-12T10:30+01:00", **TEN) == "pass"
    assert feed.check(event, end="2027-01-12T11:00+01:00", **TEN) == "fail"


def test_files_as_clients_write_them(feed):
    text = vcalendar(vevent("a", "Réunion"))
    folded = text.encode().replace(b"\xc3\xa9", b"\xc3\r\n \xa9")
    for data in (text.encode("utf-8-sig"), text.encode("cp1252"), folded.replace(b"\r", b"")):
        feed.path.write_bytes(data)
        assert feed.gate.check(feed.contract({"title": "Réunion"})).accepted
