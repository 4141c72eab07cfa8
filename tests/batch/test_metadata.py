import json
from datetime import date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import MemeappError
from memeapp.batch.dates import read_dates
from memeapp.batch.inputs import Item
from memeapp.batch.metadata import MetadataTable


def dates(*cells, title="date", order=None):
    found = read_dates(dict(enumerate(cells, 2)), title, order)
    return found and list(found.values())


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        *((cell, "2024-03-05") for cell in ("2024-03-05", "2024/3/5", "05.03.2024", "20240305")),
        *((cell, "2024-03-05") for cell in ("5 March 2024", "Mar 5th, 2024", "5. März 2024")),
        *((cell, "2024-03-05") for cell in ("05-Mar-24", "5 de marzo de 2024", "45356")),
        ("March 2024", "2024-03-01"),
        ("3/25/24 2:07 PM", "2024-03-25T14:07:00"),
        ("45356.5", "2024-03-05T12:00:00"),
        ("1709640000", "2024-03-05T12:00:00+00:00"),
        ("1709640000000", "2024-03-05T12:00:00+00:00"),
        ("Tue Mar 05 12:00:00 +0000 2024", "2024-03-05T12:00:00+00:00"),
        ("2024-03-05 07:00:00 EST", "2024-03-05T12:00:00+00:00"),
        ("05.03.2024 14:00:00 UTC+02:00", "2024-03-05T12:00:00+00:00"),
        ("Tue Mar 05 2024 13:00:00 GMT+0100 (Central European Time)", "2024-03-05T12:00:00+00:00"),
    ],
)
def test_dates_are_read_as_people_write_them(cell, meant):
    assert dates(cell) == [meant]


@given(
    st.lists(st.dates(date(2001, 1, 1), date(2040, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        [("%d/%m/%Y", "day-first"), ("%m/%d/%y", "month-first"), ("%d-%m-%Y", "day-first")]
    ),
)
def test_a_date_is_right_or_called_ambiguous(days, form):
    cells, meant = [day.strftime(form[0]) for day in days], [day.isoformat() for day in days]
    assert dates(*cells, order=form[1]) == meant
    if any(day.day > 12 for day in days) or all(day.day == day.month for day in days):
        assert dates(*cells) == meant
    else:
        with pytest.raises(MemeappError, match=r"ambiguous.*--dates day-first"):
            dates(*cells)


@given(st.datetimes(datetime(2001, 1, 1), datetime(2040, 1, 1)), st.integers(-11, 12))
def test_one_moment_is_the_same_in_every_zone(moment, hours):
    utc = moment.replace(microsecond=0, tzinfo=timezone(timedelta()))
    assert dates(utc.astimezone(timezone(timedelta(hours=hours))).isoformat()) == [utc.isoformat()]


def test_dates_with_points_are_day_first_unless_something_says_otherwise():
    assert dates("03.05.2024", order="month-first") == ["2024-03-05"]
    assert dates("03.05.2024", "03.25.2024") == ["2024-03-05", "2024-03-25"]


def test_a_bad_date_is_named_and_other_columns_are_no_dates():
    with pytest.raises(MemeappError, match='line 4: "2024-13-01"'):
        dates("2024-03-01", "2024-03-02", "2024-13-01")
    with pytest.raises(MemeappError, match="lines 2 and 3"):
        dates("25/03/2024", "03/25/2024")
    for title, cell in (
        ("likes", "45356"),
        ("version", "1.2.24"),
        ("time", "10:30"),
        ("to", "May"),
    ):
        assert dates(cell, title=title) is None


def table_of(tmp_path, text, name="posts.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return MetadataTable(tmp_path / name)


def test_cells_get_their_column_s_type_and_nothing_unclear_is_guessed(tmp_path):
    table = table_of(
        tmp_path,
        "Image;Likes;Score;Code;Id;Views;Text\n"
        "a.png;1 200;0,5;007;1234567890123456789;1.234;hello there\n"
        "b.png;n/a;2;12;2;5;\na.png;3;3;3;3;3;again\ngone.png;;;;;;\n",
    )
    posts = table.posts_of(["memes/a.png", "memes/b.png", "memes/c.png"])
    assert posts["memes/a.png"].words is None
    assert posts["memes/a.png"].metadata == {
        **{"Likes": 1200, "Score": 0.5, "Code": "007", "Id": "1234567890123456789"},
        **{"Views": "1.234", "Text": "hello there"},
    }
    assert posts["memes/b.png"].metadata["Likes"] is None
    notes = " ".join(table.notes())
    for words in ('"1.234" may be', 'line 5: no picture matches "gone.png"', "lines 2 and 4"):
        assert words in notes
    assert '"Text" is kept as a column' in notes and "joined to 2 of 3 memes" in notes


def test_a_slip_in_a_column_is_named(tmp_path):
    table = table_of(tmp_path, "file,likes,channel\na.png,5,news\nb.png,1.2K,News\nc.png,7,news\n")
    notes = " ".join(table.notes())
    assert 'line 3: "1.2K" is not a number' in notes and 'both "news" and "News"' in notes


@pytest.mark.parametrize("whole_account", [False, True])
def test_telegram_s_export_is_read_as_it_is(tmp_path, whole_account):
    sent = {"type": "message", "date": "2024-03-05T13:00:00", "date_unixtime": "1709640000"}
    messages = [
        {"id": 1, "type": "service", "photo": "photos/avatar.jpg", "text": ""},
        sent | {"id": 2, "text": "words alone"},
        sent
        | {"id": 3, "photo": "photos/a.jpg", "text": ["so ", {"type": "bold", "text": "true"}]},
        sent
        | {"id": 4, "photo": "(File not included. Change data exporting settings.)", "text": ""},
        sent | {"id": 5, "file": "video_files/b.mp4", "thumbnail": "video_files/b.mp4_thumb.jpg"},
    ]
    chat = {"name": "News", "messages": messages}
    export = {"about": "", "chats": {"list": [chat]}} if whole_account else chat
    table = table_of(tmp_path, json.dumps(export, indent=1), "result.json")
    files = ("photos/avatar.jpg", "photos/a.jpg", "video_files/b.mp4_thumb.jpg")
    (item,) = table.given_to(table.memes_among([Item.of_file(f"export/{f}") for f in files]))
    assert (item.text, item.post) == (None, "so true")
    assert item.metadata.items() >= {"chat": "News", "date": "2024-03-05T12:00:00+00:00"}.items()
    notes = " ".join(table.notes())
    assert 'message 5: no picture matches "video_files/b.mp4"' in notes and "export: 1." in notes


@pytest.mark.parametrize("cell", ["2024年3月5日", "2024년 3월 5일 0:00", "5 марта 2024 г."])
def test_dates_are_read_in_other_scripts(tmp_path, cell):
    ((_, post),) = table_of(tmp_path, f"file,date\na.png,{cell}\n").content
    assert post.metadata == {"date": "2024-03-05"}


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["2024-03-05 10:00:00 CST"], "zone CST is ambiguous"),
        (["5 berezen 2024 10:00"], "kept as text"),
        (["2024-03-05", "yesterday"], 'line 3: "yesterday" is not'),
        (["10:00", "3:04 PM"], None),
    ],
)
def test_dates_that_stay_text_are_never_silent(tmp_path, cells, said):
    rows = "".join(f"{number}.png,{cell}\n" for number, cell in enumerate(cells))
    told = " ".join(table_of(tmp_path, "file,time\n" + rows).notes())
    assert said in told if said else "kept as text" not in told


def test_other_json_gets_a_message(tmp_path):
    with pytest.raises(MemeappError, match="not an export of Telegram"):
        table_of(tmp_path, '[{"file": "a.png"}]', "posts.json")
