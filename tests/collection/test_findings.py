import json
import shutil

import pytest
from PIL import Image

from memeapp import Analyzer
from memeapp.batch.formats import read_results
from memeapp.cli import main
from memeapp.collection.findings import Findings
from memeapp.store.store import Store
from tests.samples import EXAMPLES, HATEFUL, card, kitten, write


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("findings") / "memes")
    Image.open(folder / "coffee.jpg").resize((480, 360)).save(folder / "coffee-small.png")
    for name, text in (("kitten-a", "FEED ME NOW"), ("kitten-b", "I SEE A BIRD")):
        write(kitten(), text, (225, 275), 30, "white").save(folder / f"{name}.png")
    card(HATEFUL.replace(" and", "\nand")).save(folder / "<script>.png")
    (folder / "broken.jpg").write_bytes(b"no")
    main(["analyze", str(folder), "-o", str(folder.parent / "out.jsonl")])
    return folder.parent / "out.jsonl"


def test_duplicates_templates_words_and_likeness_are_found(results):
    findings = Findings(read_results(results), Store().get("templates"))
    table = findings.table.reset_index().set_index(findings.table.source.str.split("/").str[-1])
    assert set(table.index[table.copies > 1]) == {"coffee.jpg", "coffee-small.png"}
    assert table.group["kitten-a.png"] == table.group["kitten-b.png"] != table.group["rocket.jpg"]
    assert set(table.template) == {"unknown"}
    assert list(table.index[table.flagged]) == ["<script>.png"]
    assert list(table.index[findings.having("bird SEE").to_numpy()]) == ["kitten-b.png"]
    assert (
        table.index[findings.likeness(table["index"]["coffee.jpg"]).nlargest(2).index[1]]
        == "coffee-small.png"
    )


def test_adapting_learns_a_new_label_and_leaves_the_old_bundle(own_home, cli, tmp_path):
    (folder := tmp_path / "memes").mkdir()
    lines = ["File;Cats"]
    for index in range(14):
        picture = kitten().rotate(5 * index) if index % 2 else card(f"NOTE {index}")
        picture.save(folder / f"{index}.png")
        lines.append(f"{index}.png;{'Yes' if index % 2 else 'no'}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    cli("analyze", folder, "-o", tmp_path / "out.jsonl")
    shutil.rmtree(folder)
    status, out, _ = cli(
        "adapt", tmp_path / "labels.csv", "--results", tmp_path / "out.jsonl", "--name", "mine"
    )
    assert status == 0
    assert float(out.splitlines()[1].split()[-1]) > 0.9
    mine = Analyzer(method="mine")
    assert mine.analyze(kitten().rotate(-8)).custom["cats"].present
    assert not mine.analyze(card("NOTE 99")).custom["cats"].present
    assert json.loads(cli("analyze", "--text", "hello", "--format", "jsonl")[1])["custom"] == {}
