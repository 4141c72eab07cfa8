import json
import shutil

import pytest
from PIL import Image

from memeapp import Analyzer
from memeapp.schema.errors import InputError
from trainers.__main__ import main
from trainers.datasets.layouts import LAYOUTS, pictures_by_stem

HATE = [
    "women are stupid",
    "girls belong in the kitchen",
    "all women are gold diggers",
    "dumb sluts everywhere",
]
KIND = ["my sister won the race", "lovely weather today", "the cat is asleep", "time for lunch"]


def picture(path, shade=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (32, 32), (shade * 7 % 256, 90, 90)).save(path)


def test_memotion_1(tmp_path):
    picture(tmp_path / "images/image_1.png")
    (tmp_path / "labels.csv").write_text(
        ",image_name,text_ocr,text_corrected,humour,sarcasm,offensive,motivational,overall_sentiment\n"
        "0,image_1.jpg,helo,hello,hilarious,general,not_offensive,motivational,very_positive\n"
    )
    (meme,) = LAYOUTS["memotion"](tmp_path)
    assert (meme.text, meme.labels) == (
        "hello",
        {"humour": 3, "sarcasm": 1, "offence": 0, "motivation": 1, "sentiment": 2},
    )


def memotion_2(tables, pictures, splits):
    tables.mkdir(exist_ok=True)
    for split in splits:
        picture(pictures / f"{split}_images/1.jpg")
        (tables / f"memotion_{split}.csv").write_text(
            "Id,image_url,ocr_text,humour,sarcastic,offensive,motivational,overall_sentiment\n"
            "1,,hello,funny,very_sarcastic,slight,not_motivational,negative\n"
        )


@pytest.mark.parametrize("places", [(".", "."), ("Memotion2", "image folder")])
def test_memotion_2_keeps_its_splits_and_their_pictures(tmp_path, places):
    memotion_2(*(tmp_path / place for place in places), ("train", "val", "test"))
    memes = LAYOUTS["memotion"](tmp_path)
    assert {(m.split, m.picture.parent.name, m.labels["sarcasm"]) for m in memes} == {
        ("train", "train_images", 2),
        ("validation", "val_images", 2),
        ("test", "test_images", 2),
    }


def test_a_split_without_pictures_does_not_borrow_anothers(tmp_path):
    memotion_2(tmp_path / "Memotion2", tmp_path / "image folder", ("train", "val"))
    shutil.rmtree(tmp_path / "image folder/train_images")
    with pytest.raises(InputError, match=r"memotion_train\.csv, line 2: there is no picture 1"):
        LAYOUTS["memotion"](tmp_path)


def own_memes(folder, name, files, table="labels.csv"):
    for file in files:
        picture(folder / file)
    (folder / table).write_text(f"file,misogyny\n{name},1\n")
    return LAYOUTS["csv"](folder / table)


@pytest.mark.parametrize(
    "files", [("a/1.jpg", "b/1.jpg"), ("a/1.jpg", "b/1.png"), ("a/1.png", "a/1.webp")]
)
def test_a_name_that_fits_two_files_is_an_error(tmp_path, files):
    with pytest.raises(InputError, match=f"fits both .*{files[0]} and .*{files[1]}"):
        own_memes(tmp_path, "1.jpg", files)
    with pytest.raises(InputError, match="fits both"):
        pictures_by_stem(tmp_path).get("1")


@pytest.mark.parametrize(
    ("name", "files"),
    [("b/1.jpg", ("x/a/1.webp", "x/b/1.webp")), ("1.png", ("a/1.jpg", "a/1.png"))],
)
def test_a_folder_or_an_ending_tells_namesakes_apart(tmp_path, name, files):
    (meme,) = own_memes(tmp_path, name, files)
    assert meme.picture == tmp_path / files[1]


def test_a_table_called_latest_is_not_a_test_split(tmp_path):
    (meme,) = own_memes(tmp_path, "1.jpg", ["1.jpg"], table="latest.csv")
    assert meme.split != "test"


@pytest.mark.parametrize("layout", ["mami", "csv"])
def test_a_dataset_becomes_a_method_that_the_app_can_load(
    own_home, tmp_path, monkeypatch, capsys, layout
):
    monkeypatch.chdir(tmp_path)
    lines = [
        "file_name\tmisogynous\tshaming\tstereotype\tobjectification\tviolence\tText Transcription"
    ]
    for index in range(56):
        picture(tmp_path / f"data/TRAINING/{index}.jpg", index % 3)
        flags = [index % 2, *(index % 2 * (index // 2 % 4 == kind) for kind in range(4))]
        lines.append(
            "\t".join([f"{index}.jpg", *map(str, flags), (KIND, HATE)[index % 2][index // 2 % 4]])
        )
    table = "TRAINING/training.csv" if layout == "mami" else "labels.csv"
    (tmp_path / "data" / table).write_text("\n".join(lines), encoding="utf-8-sig")
    common = ["--data", "data", "--layout", layout, "--cache", "cache"]
    assert main(["build", "heads", "--name", "mine", *common]) == 0
    assert main(["evaluate", "--method", "mine", *common]) == 0
    scores = capsys.readouterr().out
    assert "(MAMI's A) | data | 8 | 1.000" in scores
    assert "MAMI's B | data | 8 |" in scores
    assert json.loads((tmp_path / "mine/manifest.json").read_text())["settings"][
        "tasks"
    ].keys() >= {"misogyny"}
    assert Analyzer(method="mine").analyze(text=HATE[0]).misogyny.present


def test_a_build_on_other_data_cannot_replace_a_shipped_bundle(tmp_path, capsys):
    assert main(["build", "heads", "--data", str(tmp_path), "--layout", "csv"]) == 2
    assert "--name" in capsys.readouterr().err
