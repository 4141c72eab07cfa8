import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp.batch.columns import printable
from memeapp.batch.tables import RowIndex, as_text_cell, from_text_cell, read_table
from memeapp.schema.errors import InputError

CAPTIONS = st.text("ab é,;\t\"\n|='", min_size=1).map(lambda text: f"x{text}x")


@given(
    st.lists(CAPTIONS, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([str.upper, str.title, str.lower]),
    st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(
    tmp_path_factory, captions, separator, encoding, ending, case, title
):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=ending)
        writer.writerows(
            [["Memes, March; draft", ""], []] * title + [[case("file name"), case("caption")]]
        )
        for index, caption in enumerate(captions):
            writer.writerows([[f"{index}.jpg", caption], ["", ""]])
    assert [row.cells["caption"] for row in read_table(path)] == captions


@given(st.text("=+-@' \ta1") | st.text())
def test_no_cell_becomes_a_formula_and_each_comes_back(text):
    assert not as_text_cell(text).lstrip().startswith(("=", "+", "-", "@"))
    assert from_text_cell(as_text_cell(text)) == text


@given(st.text())
def test_printable_text_is_one_harmless_line(text):
    assert len(printable(text).splitlines()) <= 1
    assert "\x1b" not in printable(text)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a.jpg,hello\n", "no header row"),
        (b"file,text\na.jpg,well, hello\n", "line 2: more cells"),
        (b"file,text\na.jpg,caf\xe9\n", "not UTF-8"),
        (b"file,text\na.jpg,one\na.jpg,two\n", "lines 2 and 3"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, cause):
    (path := tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        RowIndex(read_table(path), path).find("memes/a.jpg")
