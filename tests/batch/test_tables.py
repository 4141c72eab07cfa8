import csv
from datetime import date

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from memeapp.batch.columns import printable
from memeapp.batch.matching import RowIndex
from memeapp.batch.tables import TEXT_COLUMNS, as_text_cell, from_text_cell, read_table
from memeapp.schema.errors import InputError

CAPTIONS = st.text("ab é,;\t\"\n|='", min_size=1).map(lambda text: f"x{text}x")


@given(
    st.lists(CAPTIONS, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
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
        (b'file,text\na.jpg,"one\nb.jpg,two"\n', "line 2: a quotation mark"),
        (b"file,text,Text\na.jpg,one,two\n", "two columns"),
        (b"PK\x03\x04 cut off", "not a workbook"),
        (b"", "is empty"),
        (b"file,text\na.jpg,one\na.jpg,two\n", "lines 2 and 3"),
    ],
)
def test_an_ambiguous_table_names_the_cause(tmp_path, content, cause):
    (path := tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        RowIndex(read_table(path), path).match(["memes/a.jpg"])


def saved(folder, content):
    (path := folder / "table.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    return path


def captions(table):
    return {row.file: row.first(TEXT_COLUMNS) for row in table}


@pytest.mark.parametrize(
    "content",
    [
        "file,text\na.png,it’s a café\n".encode("cp1252"),
        "file\ttext\r\na.png\tit’s a café\r\n".encode("utf-16"),
        "file,text\ra.png,it’s a\u00a0cafe\u0301\r",
        "sep=;\nfile;text\na.png;it’s a café\n",
        "Source,Reddit\nName,My study\n\nfile,text\na.png,it’s a café\n",
        "Details,Values\nfile,text\n,(words)\na.png,it’s a café\nTotal,1\n",
        "```csv\nfile,text\na.png,it’s a café\n```\n",
        "| file | text |\n|---|---|\n| a.png | it’s a café |\n",
        "file,source,text\na.png,reddit,it’s a café\n",
        "name,Datei,text\nAnn,a.png,it’s a café\n",
        "file,text,text_corrected\na.png,lts a cafe,it’s a café\n",
        ",file,text\n0,a.png,it’s a café\n\ufeff,file,text\n",
    ],
)
def test_each_way_of_saving_gives_the_same_row(tmp_path, content):
    assert captions(read_table(saved(tmp_path, content))) == {"a.png": "it’s a café"}


@pytest.mark.parametrize("ending", [".png", ""])
@pytest.mark.parametrize("separator", ";\t")
@pytest.mark.parametrize("caption", ["Rank, name, and number", "See, image, text, caption, ok"])
def test_a_caption_is_never_taken_for_the_header(tmp_path, separator, caption, ending):
    rows = {f"a{ending}": caption, f"b{ending}": "hi"}
    text = "".join(f"{a}{separator}{b}\n" for a, b in [("file", "caption"), *rows.items()])
    assert captions(read_table(saved(tmp_path, text))) == rows


def test_a_quotation_mark_is_text_in_a_table_with_tabs_and_no_quoting(tmp_path):
    table = read_table(saved(tmp_path, 'file\ttext\na.png\t"No" he said\nb.png\t"so\n'))
    assert captions(table) == {"a.png": '"No" he said', "b.png": '"so'}


def test_what_was_guessed_or_left_out_is_noted(tmp_path):
    content = "file,text\na.png,Привет, как дела\nTotal,1\n".replace(", ", " ").encode("cp1251")
    table = read_table(saved(tmp_path, content))
    assert captions(table) == {"a.png": "Привет как дела"}
    assert "line 3: left out" in table.notes[0]
    assert "1251" in table.notes[1]


def test_a_workbook_s_table_is_found_on_any_sheet_and_its_cells_are_text(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "posts.xlsx") as book:
        book.add_worksheet("About").write_row(0, 0, ["Name", "My study"])
        sheet = book.add_worksheet("Posts")
        sheet.write_row(1, 1, ["File Name", "Likes", "Posted on"])
        sheet.write_row(2, 1, ["a.png", 12])
        sheet.write_datetime(2, 3, date(2024, 2, 1), book.add_format({"num_format": "d/m/yy"}))
    table = read_table(path)
    assert table.titles == {"file_name": "File Name", "likes": "Likes", "posted_on": "Posted on"}
    assert (table[0].line, *table[0].cells.values()) == (3, "a.png", "12", "2024-02-01")


@pytest.mark.parametrize(
    "name",
    [
        "1.png",
        "1",
        "1.0",
        "JAN\\1.PNG",
        "C:\\Users\\me\\jan\\1.png",
        "https://example.org/x/1.png?s=2",
    ],
)
def test_a_row_fits_a_picture_however_it_names_it(tmp_path, name):
    index = RowIndex(read_table(path := saved(tmp_path, f"file,text\n{name},x\n")), path)
    assert list(index.match(["jan/1.png", "jan/11.png"])) == ["jan/1.png"]


def test_a_row_that_fits_two_pictures_is_an_error_unless_it_leads_to_one(tmp_path):
    rows = read_table(path := saved(tmp_path, "file,text\n1.png,x\n"))
    with pytest.raises(InputError, match=r"fits both a/1\.png and b/1\.png"):
        RowIndex(rows, path).match(["a/1.png", "b/1.png"])
    beside = str(tmp_path / "1.png")
    assert list(RowIndex(rows, path).match(["a/1.png", beside])) == [beside]


def test_a_row_for_another_folder_s_picture_does_not_fit(tmp_path, monkeypatch):
    for month in ("jan", "feb"):
        (tmp_path / month).mkdir()
        (tmp_path / month / "1.png").touch()
    monkeypatch.chdir(tmp_path / "jan")
    rows = read_table(path := saved(tmp_path, "file,text\nfeb/1.png,x\n"))
    assert RowIndex(rows, path).match(["./1.png"]) == {}


def test_a_total_that_sums_numbered_files_is_no_row(tmp_path):
    table = read_table(saved(tmp_path, "text,image\ntotal,1\nhi,2\nTotal,3\n"))
    assert captions(table) == {"1": "total", "2": "hi"}
