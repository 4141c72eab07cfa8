import json
import shutil

from memeapp import Analyzer
from tests.samples import card, kitten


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
