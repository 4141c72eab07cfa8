import csv
import json
import random
import re
import subprocess
from dataclasses import asdict, replace

import pandas as pd
import pytest

from tests.hub import running_hub
from tests.samples import card, encoded
from trainers.__main__ import main
from trainers.datasets import OWN_DATA, fetching, reductions, texts
from trainers.datasets.blanks import training_blanks
from trainers.datasets.layouts import pictures_by_stem

LISTED = fetching.listed_files()
BIG = random.Random(0).randbytes(300_000)
POSTS = {
    "1_gab": {
        "post_tokens": ["some", "rude", "words"],
        "annotators": [
            {"label": "hatespeech", "target": ["Women", "Islam"]},
            {"label": "hatespeech", "target": ["Women"]},
            {"label": "normal", "target": ["Men"]},
        ],
    },
    "2_gab": {
        "post_tokens": ["undecided"],
        "annotators": [{"label": x, "target": []} for x in ("normal", "offensive", "hatespeech")],
    },
}
# Files of our own making, in the publishers' formats.
ORIGINALS = {
    "originals/dynahate": b",acl.id,text,label,split\n1,a,NA,nothate,dev\n2,b,rude,hate,train\n",
    "originals/online-m": b"entry_id,author,body,level_1,level_2,level_3,strength,split\n"
    b"a,someone,rude,Misogynistic,x,,,train\nb,someone,kept out,Nonmisogynistic,x,,,test\n",
    "originals/indonesian": b"Tweet,HS\r\ncaf\xe9,0\r\n",
    "originals/xlm-t/.*_text": "très bien \nnul\u2028nul\n".encode(),
    "originals/xlm-t/.*_labels": b"2\n0\n",
    "originals/nusax": b"id,text,label\n7,biasa,neutral\n",
    "originals/imgflip": json.dumps(
        [
            {"post": f"https://host/i/{key}", "boxes": ["TOP\nLINE", "", "END"]}
            for key in ("1e5", "b")
        ]
    ).encode(),
    ".*jpg": encoded(card(), "JPEG"),
}


def git_hash(content):
    return (
        subprocess.check_output(["git", "hash-object", "--stdin"], input=content).decode().strip()
    )


def address(entry):
    return f"{entry.repo}/{entry.commit}/{entry.path}"


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Serves a sample of the real list: all the originals but imgflip's, and three other files."""
    plain = [
        next(entry for entry in LISTED if entry.file.startswith("edos/")),
        next(entry for entry in LISTED if entry.file.startswith("memes/") and "(" in entry.path),
        next(entry for entry in LISTED if entry.file.startswith("memes/pictures/daily")),
    ]
    originals = [e for e in LISTED if re.match(r"originals/(?!imgflip)|.*/10-Guy\.", e.file)]
    (own := tmp_path / "own").mkdir()
    (own / "imgflip.csv").write_text("id,template\n1e5,10-Guy\n")
    (own / "same_as_met_meme.csv").symlink_to(OWN_DATA / "same_as_met_meme.csv")
    monkeypatch.setattr(reductions, "OWN_DATA", own)
    monkeypatch.setattr(fetching, "SOURCES", own / "sources.csv")
    monkeypatch.setenv("HF_TOKEN", "hf_private")
    with running_hub(tmp_path / "hf") as host, fetching.SOURCES.open("w", newline="") as file:
        table = csv.DictWriter(file, asdict(LISTED[0]))
        table.writeheader()
        for entry in plain + originals:
            content = next((c for name, c in ORIGINALS.items() if re.match(name, entry.file)), BIG)
            host.files[address(entry)] = content
            table.writerow(asdict(replace(entry, blob=entry.blob and git_hash(content))))
        file.flush()
        host.plain, host.data = plain, tmp_path / "data"
        yield host


def fetch(host):
    host.requests.clear()
    return main(["fetch", "--data", str(host.data), "--mirror", f"{host.url}/raw"])


def put(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def rows(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False).to_dict("records")


def test_following_its_instructions_gives_a_folder_that_the_loaders_read(host, capsys):
    data = host.data
    host.files["some/repo/commit/unlisted.jpg"] = BIG
    assert fetch(host) == 1
    assert len(host.requests) == len(host.files) - 1
    assert not any("authorization" in headers for _, headers in host.requests)
    said = capsys.readouterr().out
    assert "kaggle.com/datasets/liaolianfoka/met-meme" in said
    for place in ", ".join(re.findall("Needed as: (.*)", said)).split(", "):
        if "originals" not in place:
            put(data / place)
    put(data / "originals/hatexplain.json", json.dumps(POSTS).encode())
    put(data / "originals/memegen/templates/cat/default.png", encoded(card()))
    put(data / "originals/memegen/templates/cat/config.yml", b"name: Cat\ntext:\n- anchor_y: 0.5")
    assert (fetch(host), host.requests) == (0, [])

    assert rows(data / "dynahate/dynahate.csv") == [
        {"text": "NA", "label": "0", "split": "dev"},
        {"text": "rude", "label": "1", "split": "train"},
    ]
    (post,) = rows(data / "hatexplain/hatexplain.csv")
    assert list(post.values())[:5] == ["some rude words", "hatespeech", "No_race", "Islam", "Women"]
    assert rows(data / "imgflip/captions.csv") == [
        {"id": "1e5", "template": "10-Guy", "text": "TOP LINE | END"}
    ]
    assert rows(data / "other-languages/indonesian-hate.csv") == [{"Tweet": "café", "HS": "0"}]
    moods = [tuple(row.values()) for row in rows(data / "other-languages/sentiment.csv")]
    assert (moods[0], moods[-1], len(moods)) == (
        ("french", "train", "positive", "très bien"),
        ("indonesian", "val", "neutral", "biasa"),
        22,
    )
    assert [example.text for example in texts.online_misogyny(data)] == ["rude"]
    assert "someone" not in (data / "online-misogyny/final_labels.csv").read_text()
    assert [path.stem for path in training_blanks(data)] == ["cat", "chubby-bubbles"]
    (box,) = json.loads((data / "templates/templates.json").read_text())["cat"]["boxes"]
    assert (box["anchor_y"], box["color"]) == (0.5, "white")
    assert set(pictures_by_stem(data / "memes/pictures")) == {e.blob[:12] for e in host.plain[1:]}


def test_a_stopped_run_carries_on_within_a_file(host, capsys, monkeypatch):
    edos, download = host.plain[0], fetching.download

    def cut_off(_):
        host.cut = 0

    with monkeypatch.context() as patch:
        patch.setattr(fetching, "download", lambda *given: download(*given, cut_off))
        patch.setattr(fetching, "_CONNECTIONS", 1)
        host.drops = 99
        assert fetch(host) == 1
    assert "Run this again to carry on" in capsys.readouterr().err
    assert not (host.data / edos.file).exists()
    host.drops = 0
    fetch(host)
    assert [h["range"] for path, h in host.requests if edos.path in path] == ["bytes=50000-"]
    assert (host.data / edos.file).read_bytes() == BIG


def test_a_changed_or_vanished_file_is_named_and_the_rest_arrive(host, capsys):
    changed, vanished, sound = host.plain
    host.files[address(changed)] = b"something else"
    del host.files[address(vanished)]
    assert fetch(host) == 1
    said = capsys.readouterr().out
    assert re.search(f"checksum.*{changed.file}", said)
    assert re.search(f"404.*{vanished.file}", said)
    assert [(host.data / entry.file).exists() for entry in host.plain] == [False, False, True]
    assert (host.data / sound.file).read_bytes() == host.files[address(sound)]


def test_the_users_own_files_are_neither_replaced_nor_doubled(host, capsys):
    edited, copied, _ = (host.data / entry.file for entry in host.plain)
    put(edited, b"my own rows")
    put(copied.with_suffix(".webp"))
    fetch(host)
    assert (edited.read_bytes(), copied.exists()) == (b"my own rows", False)
    assert f"{edited} is not the listed file" in capsys.readouterr().out


def test_a_wrong_file_brought_by_hand_is_named(host, capsys):
    put(host.data / "originals/hatexplain.json", b"<html>")
    assert fetch(host) == 1
    assert "Could not make hatexplain/hatexplain.csv from" in capsys.readouterr().out
    assert not any((host.data / "hatexplain").iterdir())


def test_the_list_pins_every_file_and_hashes_every_meme():
    assert len({entry.file for entry in LISTED}) == len(LISTED)
    for entry in LISTED:
        assert re.fullmatch("[0-9a-f]{7,40}", entry.commit)
        assert len(entry.blob) == 40 or entry.file.startswith(("originals/", "imgflip/"))
