"""What this release stores opens whole. A later one must pass these with the same fixtures."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from memeapp import Collection
from memeapp.adaptation.labels import read_labels
from memeapp.batch.columns import flat
from memeapp.batch.formats import read_results
from memeapp.batch.tables import read_table
from memeapp.collection.codes import Codes
from memeapp.collection.database import TABLES, Database
from memeapp.collection.study.sample import Sample
from memeapp.reposts.blocklist import FILE, Blocklist
from memeapp.store.manifest import LABELS, Bundle
from tests.samples import ROOT
from tests.schema.stored import check_adapted_answers, json_lines

FIXTURES = ROOT / "tests/fixtures/format-2"
STUDY = ROOT / "tests/fixtures/collection-1/study.db"
WRITTEN = json_lines(FIXTURES / "results.jsonl")


def test_every_key_of_a_result_is_in_use_somewhere():
    assert [key for key in WRITTEN[0] if not any(result[key] for result in WRITTEN)] == []


@pytest.mark.parametrize("name", ["results.jsonl", "results.parquet"])
def test_results_open_whole(name):
    opened = [stored.result.to_dict() for stored in read_results(FIXTURES / name)]
    for now, then in zip(opened, WRITTEN, strict=True):
        assert {key: now[key] for key in then} == then


def test_a_csv_opens_with_every_cell_of_the_whole_results():
    tables = (read_results(FIXTURES / f"results.{ending}") for ending in ("csv", "jsonl"))
    for table, whole in zip(*tables, strict=True):
        known = {name: cell for name, cell in whole.row.items() if cell not in (None, "")}
        assert known.items() <= table.row.items()


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_a_collection_is_made_of_them(ending):
    with Collection.open(FIXTURES / f"results.{ending}") as collection:
        for now, then in zip(collection, read_results(FIXTURES / "results.jsonl"), strict=True):
            cells = {k: v for k, v in then.row.items() if k not in ("faces", "expressions")}
            assert {name: flat(now)[name] for name in cells} == cells


def test_the_adapted_bundle_gives_the_answers_that_it_gave(analyzer):
    check_adapted_answers(analyzer, FIXTURES)


def test_the_adapted_bundle_has_its_labels():
    (bundle := Bundle.open(FIXTURES / "mine")).verify()
    labels = list(read_labels(read_table(bundle.file(LABELS))).by_line.values())
    assert (len(labels), labels[0]) == (12, {"sentiment": 2, "space": 1, "subject": 0})


def test_a_study_opens_whole(tmp_path):
    with Collection.open(shutil.copy(STUDY, tmp_path)) as study:
        for now, then in zip(study, WRITTEN, strict=True):
            kept = then.keys() - {"options"}  # a collection takes any number of tables of posts
            assert {key: now.to_dict()[key] for key in kept} == {key: then[key] for key in kept}
        assert len(study.search(where=["channel=café"])) == 6
        assert [(record.decision, record.note) for record in study.decisions] == [
            ("remove", "a repost")
        ]
        assert study.corrections.of(2).labels["sentiment"] == "neutral"
        codes = [(code.name, code.wording, len(code.directions)) for code in Codes(study.database)]
        assert codes == [("pets", "a cat or a dog", 1), ("setting", "indoors, outdoors", 2)]
        assert [theme.size > 0 for theme in study.themes.found()] == [True, True]
        draw = Sample(study.database).required()
        assert (len(draw.memes), draw.seed, Sample(study.database).coders()) == (
            4,
            1,
            ["coder-a", "coder-b"],
        )
        assert list(Sample(study.database).of("coder-b").values()) == [{"sentiment": "neutral"}] * 2


def columns(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as sql:
        query = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        return set(sql.execute(query))


def test_the_fixtures_have_each_table_and_column_that_is_written_today(tmp_path):
    """A new table needs a further fixture, and a changed one a new format."""
    Database(tmp_path / "new.db", create=True).close()
    Blocklist(tmp_path).extend([])
    assert {table for table, _ in columns(tmp_path / "new.db")} >= TABLES.keys()
    assert columns(tmp_path / "new.db") <= columns(STUDY)
    assert columns(tmp_path / FILE) == columns(ROOT / "tests/fixtures/blocklist-1" / FILE)
