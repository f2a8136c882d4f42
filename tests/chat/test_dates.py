from datetime import date

import pytest

from shiproom.chat.dates import parse_date
from shiproom.errors import Refused

WEDNESDAY = date(2027, 1, 6)
SPELLINGS = {
    "2027-03-14": [
        *[
            "2027-03-14",
            "2027/3/14",
            "2027年3月14日",
            "２０２７－０３－１４",
            "14/03/2027",
            "3/14/2027",
            "14.3.2027",
        ],
        *[
            "14 March 2027",
            "March 14th, 2027",
            "the 14th of March",
            "14-Mar-27",
            "on Mar. 14",
            "Sunday, 14 March",
        ],
    ],
    "2027-02-02": ["02/02/2027"],
    "2027-01-07": ["tomorrow", "Thursday", "in 1 day"],
    "2027-01-11": ["monday", "next Monday"],
    "2027-01-20": ["in two weeks", "14 days"],
    "2027-01-31": ["the end of the month", "end of January"],
    "2027-04-06": ["in 90 days", "in 3 months"],
    "2027-12-31": ["end of the year", "end of 2027"],
    "2028-01-02": ["2 Jan"],
    "2028-01-06": ["in a year"],
}


@pytest.mark.parametrize(("text", "day"), [(text, day) for day, texts in SPELLINGS.items() for text in texts])
def test_dates_as_people_type_them(text, day):
    assert parse_date(text, WEDNESDAY) == date.fromisoformat(day)


def test_a_month_later_stays_inside_the_month():
    assert parse_date("in 1 month", date(2027, 1, 31)) == date(2027, 2, 28)


@pytest.mark.parametrize("text", ["01/02/2027", "1.2.2027", "3/4", "28/03/29", "next Friday", "March 2027"])
def test_an_ambiguous_date_is_asked_back(text):
    with pytest.raises(Refused, match=r"Which date do you mean: 20\S+ \(.*\) or 20") as refusal:
        parse_date(text, WEDNESDAY)
    assert refusal.value.code == "ambiguous-date"


@pytest.mark.parametrize(
    "text", ["", "soon", "2027-02-30", "0000-01-01", "Monday 14 March", "14 marching", "in 99999 years", "90"]
)
def test_what_is_no_date_says_how_to_write_one(text):
    with pytest.raises(Refused, match="Write it like 2027-04-06"):
        parse_date(text, WEDNESDAY)
