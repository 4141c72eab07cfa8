"""`list`, `evaluate`, and building on another dataset."""

import re
import sys
from pathlib import Path

import pandas as pd

from memeapp import Analyzer
from tests.recipes.toy_data import HARMFUL, KIND, text_of
from tests.samples import portrait
from trainers.__main__ import main
from trainers.workspace import Workspace


def test_every_listed_recipe_is_named_by_a_test(capsys):
    assert main(["list"]) == 0
    listed = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    assert "heads" in listed
    assert [name for name in listed if f'"{name}"' not in tests] == []


def test_evaluate_scores_the_bundles_that_were_built(clone):
    clone.build("multilingual", "descriptions", "templates")
    clone.run("evaluate")
    page = (clone.folder / "docs/evaluation.md").read_text()
    assert "{} {}".format(*clone.build("heads").manifest.id) in page

    def score(row):
        return float(re.search(rf"^\| {row} \|.*? \| (\d\.\d+) \(", page, re.MULTILINE)[1])

    assert score(r"misogyny \(12 positive\), AUC \| EDOS's annotators") == 1
    assert score(r"MET-Meme, its transcripts") > 0.7
    assert re.search(r"^\| memeapp \| 2 \| 1 \| 0 \|", page, re.MULTILINE)  # the faces
    assert re.search(r"^\| \*\*Mean\*\* \|  \|  \| 0\.\d+ \|", page, re.MULTILINE)  # the codebook's
    assert re.search(r"^\| id \| .* \| 1 \| ", page, re.MULTILINE)  # a language's
    assert not re.search(r"\(\d positive\), AUC", page)


def test_heads_are_built_and_scored_on_a_table_of_one_s_own(clone, tmp_path, capsys):
    clone.build("heads")
    rows = [
        {
            "file": clone.data / f"met-meme/Eimages/image_{index}.jpg",
            "text": text_of(index),
            "misogyny": 1 - index % 2,  # the reverse of what the default learnt
            "split": ("train", "validation", "test")[index // 8],
        }
        for index in range(24)
    ]
    pd.DataFrame(rows).to_csv(table := tmp_path / "labels.csv", index=False)
    clone.run("build", "heads", "--layout", "csv", "--name", "reversed", data=table)
    analyzer = Analyzer(only="misogyny", method="reversed")
    harmful, kind = (analyzer.analyze(text=text).misogyny.score for text in (HARMFUL[0], KIND[0]))
    assert kind > harmful
    clone.run("evaluate", "--layout", "csv", "--method", "reversed", data=table)
    assert "| misogyny, macro-F1 | labels.csv | 8 | 1.000" in capsys.readouterr().out


def test_a_peer_runs_in_a_process_of_its_own(tmp_path):
    portrait().save(file := tmp_path / "face.png")
    workspace = Workspace(tmp_path, tmp_path / "cache", peers=Path(sys.executable))
    ((left, top, right, bottom),) = workspace.by_peer("dlib", [file])[0]["faces"]
    assert left < 128 < right and top < 115 < bottom
