import pytest

from memeapp import Analyzer
from memeapp.adaptation.labels import read_labels
from memeapp.batch.tables import read_table
from memeapp.schema.errors import InputError
from tests.samples import card


def read(folder, **columns):
    """Each column's cells are given between bars. Returns the labels by task, and the notes."""
    rows = zip(*(cells.split("|") for cells in columns.values()), strict=True)
    lines = [f"{index}.png;{';'.join(row)}" for index, row in enumerate(rows)]
    (path := folder / "labels.csv").write_text(
        "\n".join([f"file;{';'.join(columns)}", *lines]), "utf-8"
    )
    found = read_labels(read_table(path))
    labels = found.by_line.values()
    tasks = dict.fromkeys(task for each in labels for task in each)
    return {task: [each.get(task) for each in labels] for task in tasks}, " ".join(found.notes)


@pytest.mark.parametrize("name", ["scam", "misogyny"])
@pytest.mark.parametrize(
    "cells", ["yes|no|", "1,0|0.00|?", "TRUE|FALSE|n/a", "WAHR|FALSCH|NaN", "x||?", "✔️||-"]
)
def test_yes_no_and_unknown_are_read_as_people_write_them(tmp_path, name, cells):
    assert read(tmp_path, **{name: cells})[0] == {name: [1, 0, None]}


@pytest.mark.parametrize(
    ("cells", "reason"), [("yes|no|yse", 'line 4 has "yse"'), ("yes||yes", "both yes and no")]
)
def test_a_column_that_is_not_used_is_named_with_the_reason(tmp_path, cells, reason):
    labels, notes = read(tmp_path, Scam=cells)
    assert labels == {}
    assert 'Column "Scam" is not used' in notes
    assert reason in notes


def test_a_task_s_wrong_value_is_an_error(tmp_path):
    with pytest.raises(InputError, match='line 3: humour is "7"'):
        read(tmp_path, humour="1|7")


def test_violence_is_misogyny_s_type_only_where_it_goes_with_misogyny(tmp_path):
    assert read(tmp_path, misogyny="1|1|0", violence="1|0|0") == (
        {"misogyny": [1, 1, 0], "violence": [1, 0, None]},
        "",
    )
    for others in ({}, {"misogyny": "1|0|0"}):
        labels, notes = read(tmp_path, violence="0|1|1", **others)
        assert (labels["custom_violence"], "violence" in labels) == ([0, 1, 1], False)
        assert "a label of your own" in notes


def test_an_own_violence_column_with_a_repeated_row_is_learnt_and_refitted(
    own_home, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    card().save("card.png")
    lines = [f"card.png,I will punch you {n} times,x" for n in range(5)]
    lines += [f"card.png,Here are {n} flowers for you," for n in range(5)]
    (table := tmp_path / "labels.csv").write_text(
        "\n".join(["file,caption,violence", *lines, lines[0]])
    )
    assert cli("analyze", "card.png", "--only", "sentiment", "-o", "results.jsonl")[0] == 0
    status, out, err = cli("adapt", table, "--results", "results.jsonl", "--name", "mine")
    assert (status, out.splitlines()[1].split()[:2]) == (0, ["custom_violence", "10"]), err
    assert cli("adapt", "--refit", "mine", "--results", "results.jsonl", "--name", "again")[0] == 0
    again = Analyzer(method="again", device="cpu")
    own, default = (a.analyze(text="I will punch you") for a in (again, again.using(method=None)))
    assert own.custom["violence"].present
    assert own.misogyny == default.misogyny

    table.write_text(table.read_text() + "\ncard.png,I will punch you 0 times,")
    status, _, err = cli("adapt", table, "--results", "results.jsonl", "--name", "other")
    assert (status, "lines 2 and 13" in err) == (1, True)


def test_a_column_of_categories_is_a_label(tmp_path):
    labels, notes = read(tmp_path, Frame="Economy|health|economy|?|HEALTH|law  and order")
    assert labels == {"frame": [0, 1, 0, None, 1, 2]}
    assert "economy (2), health (2), law and order (1)" in notes


def test_levels_and_a_frequent_maybe_are_categories(tmp_path):
    assert read(tmp_path, anger="0|1|0|2|2|2|2|2")[0] == {"anger": [0, 1, 0, 2, 2, 2, 2, 2]}
    assert read(tmp_path, spam="yes|no|no" + "|maybe" * 5)[0] == {"spam": [2, 1, 1, 0, 0, 0, 0, 0]}


def test_a_column_of_free_text_is_no_label(tmp_path):
    labels, notes = read(tmp_path, remark="|".join(f"word{n // 2}" for n in range(50)))
    assert (labels, "25 different values" in notes) == ({}, True)


@pytest.mark.parametrize(
    "columns",
    [{"sport": "score|goal|score|goal"}, {"topic": "war|tax|war|tax", "topic_war": "1|0|0|1"}],
)
def test_labels_whose_columns_would_collide_are_refused(tmp_path, columns):
    with pytest.raises(InputError, match="Rename it"):
        read(tmp_path, **columns)
