"""What 1.0.0 stored opens whole. The fixtures are its own files."""

import csv
import json
import shutil

import pytest
from safetensors.numpy import load_file, save_file

from memeapp import Analysis, Collection
from memeapp.adaptation.labels import read_labels
from memeapp.batch.formats import read_results
from memeapp.batch.tables import read_table
from memeapp.collection.queries import Query
from memeapp.store.manifest import sha256
from tests.samples import ROOT
from tests.schema.stored import check_adapted_answers, json_lines

FIXTURES = ROOT / "tests/fixtures/format-1"
ADDED = "flagged risk reasons harm language post second_opinion blocklist metadata scenes".split()
ADDED += ["path", "sha256"]


def lines(name):
    return json_lines(FIXTURES / name)


@pytest.mark.parametrize("name", ["results.jsonl", "results.parquet"])
def test_results_open_whole_and_what_they_lack_is_unknown(name):
    written = {result["source"]: result for result in lines("results.jsonl")}
    opened = {stored.result.source: stored.result for stored in read_results(FIXTURES / name)}
    assert opened.keys() == written.keys()
    for source, result in opened.items():
        now = result.to_dict()
        assert [now.pop(key) for key in ADDED] == [None] * len(ADDED)
        if result.features:
            encoders = now["features"].pop("encoders")
            assert encoders == {"picture": "vision/1.0.0", "caption": "language/1.0.0"}
        assert now == written[source] | {"format": 2}


def test_a_csv_opens_with_every_cell_of_the_whole_results():
    with (FIXTURES / "results.csv").open(encoding="utf-8-sig") as file:
        columns = set(next(csv.reader(file))) - {"format"}
    pairs = zip(
        *(read_results(FIXTURES / f"results.{end}") for end in ("csv", "jsonl")), strict=True
    )
    for flat, whole in pairs:
        known = {k: v for k, v in whole.row.items() if k in columns and v not in (None, "")}
        assert known.items() <= flat.row.items()
        assert [flat.row.get(name) for name in ("risk", "flagged", "hate_score")] == [None] * 3


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet"])
def test_a_report_is_written_from_them(cli, tmp_path, ending):
    assert cli("report", FIXTURES / f"results.{ending}", "-o", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "<strong>13</strong> memes" in page
    assert "<h3>Misogyny</h3>" in page
    assert "<h3>Harm</h3>" not in page


def test_a_result_without_a_risk_is_still_flagged_for_review_by_its_verdicts(tmp_path):
    mild, misogynous, offensive = (r for r in lines("results.jsonl")[:3])
    misogynous["misogyny"]["present"] = True
    offensive["emotion"]["offence"] |= {"present": True, "level": 2}
    mild["emotion"]["offence"] |= {"present": True, "level": 1}
    path = tmp_path / "old.jsonl"
    path.write_text("".join(json.dumps(r) + "\n" for r in (mild, misogynous, offensive)))
    with Collection.open(path) as collection:
        assert set(collection.find(Query(only=("flagged",))).ids) == {2, 3}
        assert collection.find(Query()).ids[-1] == 1


def test_vectors_of_another_encoder_are_left_out_of_a_search_and_counted(tmp_path):
    results = [Analysis.from_dict(r).to_dict() for r in lines("results.jsonl") if r["features"]]
    twin = json.loads(json.dumps(results[0]))
    twin["features"]["encoders"]["picture"] = "vision/9.0.0"
    twin["bundles"]["vision"] = "9.0.0"
    path = tmp_path / "mixed.jsonl"
    path.write_text("".join(json.dumps(r) + "\n" for r in (*results, twin)))
    with Collection.open(path) as collection:
        found = collection.find(Query(like=collection.memes[1].result.features.pictures))
        assert list(collection.vectors.encoders()) == [("vision", "1.0.0"), ("vision", "9.0.0")]
    assert (found.ids[0], found.matching, found.incomparable) == (1, len(results), 1)


def test_the_labels_open_whole():
    labels = list(read_labels(read_table(FIXTURES / "labels.csv")).by_line.values())
    assert len(labels) == 12
    assert labels[0] == {"sentiment": 2, "humour": 1, "offence": 0, "misogyny": 0, "space": 1}
    assert all(each.keys() == labels[0].keys() for each in labels)


def test_the_adapted_bundle_gives_the_answers_that_it_gave(analyzer):
    check_adapted_answers(analyzer, FIXTURES)


def test_an_own_label_stays_own_when_a_task_of_its_name_is_declared(analyzer, tmp_path):
    folder = shutil.copytree(FIXTURES / "mine", tmp_path / "mine")
    weights = folder / "heads.safetensors"
    save_file({k.replace("space", "hate"): v for k, v in load_file(weights).items()}, weights)
    manifest = json.loads((folder / "manifest.json").read_text().replace('"space"', '"hate"'))
    manifest["files"]["heads.safetensors"] = sha256(weights)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    renamed, original, default = (
        analyzer.using(method=method).analyze(text="Launch day at last")
        for method in ([folder], [FIXTURES / "mine"], None)
    )
    assert renamed.custom == {"hate": original.custom["space"]}
    assert renamed.harm == default.harm
