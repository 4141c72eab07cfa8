"""Turns the publishers' files in `originals/` into the smaller forms that the loaders read."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
from PIL import Image

from memeapp.schema.errors import InputError
from trainers.datasets import OWN_DATA

# Each of HateXplain's target columns: its value for "none", and the groups that belong in it.
_TARGETS = {
    "Race": ("No_race", "African Arab Asian Caucasian Hispanic Indian Indigenous"),
    "Religion": ("Nonreligious", "Buddhism Christian Hindu Islam Jewish"),
    "Gender": ("No_gender", "Men Women"),
    "Sexual_Orientation": ("No_orientation", "Asexual Bisexual Heterosexual Homosexual"),
    "Miscellaneous": ("No_other", "Disability Economic Minority Other Refugee"),
}
_POLARITIES = ("negative", "neutral", "positive")
_XLM_T = ("french", "german", "italian", "portuguese", "spanish")
_BOX = {"anchor_x": 0.0, "anchor_y": 0.0, "scale_x": 1.0, "scale_y": 0.2, "angle": 0.0}
_TOP = _BOX | {"color": "white"}


def dynahate(originals: Path, target: Path) -> None:
    table = _read(originals / "dynahate.csv")[["text", "label", "split"]]
    _write(table.assign(label=(table.label == "hate").astype(int)), target)


def hatexplain(originals: Path, target: Path) -> None:
    """A post has its annotators' majority label, or is left out, and the groups most named."""
    rows = []
    for post in json.loads((originals / "hatexplain.json").read_bytes()).values():
        label, votes = Counter(a["label"] for a in post["annotators"]).most_common(1)[0]
        named = [group for annotator in post["annotators"] for group in annotator["target"]]
        targets = {
            column: _commonest((group for group in named if group in groups.split()), nobody)
            for column, (nobody, groups) in _TARGETS.items()
        }
        if 2 * votes > len(post["annotators"]):
            rows.append({"comment": " ".join(post["post_tokens"]), "label": label, **targets})
    _write(pd.DataFrame(rows), target)


def imgflip(originals: Path, target: Path) -> None:
    """Only the captions that we have labels for."""
    labelled = _read(OWN_DATA / "imgflip.csv")[["id", "template"]]
    boxes = {
        meme["post"].rsplit("/", 1)[-1]: meme["boxes"]
        for template in labelled.template.unique()
        for meme in json.loads((originals / f"imgflip/{template}.json").read_bytes())
    }
    if lacking := [key for key in labelled.id if key not in boxes]:
        raise InputError(
            f"{len(lacking):,} of the labelled captions are absent, as {lacking[0]} is"
        )
    lines = ([" ".join(box.split()) for box in boxes[key]] for key in labelled.id)
    _write(labelled.assign(text=[" | ".join(filter(None, line)) for line in lines]), target)


def indonesian_hate(originals: Path, target: Path) -> None:
    text = (originals / "indonesian-hate.csv").read_text(encoding="latin-1")
    target.write_text(text, encoding="utf-8", newline="\n")


def online_misogyny(originals: Path, target: Path) -> None:
    """The training split, without the authors."""
    table = _read(originals / "online-misogyny.csv")
    columns = ["entry_id", "body", "level_1", "level_2", "level_3", "strength", "split"]
    _write(table.loc[table.split == "train", columns], target)


def sentiment(originals: Path, target: Path) -> None:
    rows = []
    for language in _XLM_T:
        for split in ("train", "val"):
            texts, labels = (
                (originals / f"xlm-t/{language}/{split}_{kind}.txt").read_bytes().decode()
                for kind in ("text", "labels")
            )
            for text, label in zip(texts.rstrip("\n").split("\n"), labels.split(), strict=True):
                rows.append((language, split, _POLARITIES[int(label)], text.strip()))
    for split, name in (("train", "train"), ("val", "valid")):
        for row in _read(originals / f"nusax/{name}.csv").itertuples():
            rows.append(("indonesian", split, row.label, row.text))
    _write(pd.DataFrame(rows, columns=["language", "split", "sentiment", "text"]), target)


def templates(originals: Path, target: Path) -> None:
    """Each blank as WebP beside `target`, which lists their names and text boxes."""
    import yaml

    entries, blanks = {}, {}
    for folder in sorted((originals / "memegen/templates").iterdir()):
        stills = sorted(folder.glob("default.*"), key=lambda path: (path.suffix == ".gif", path))
        if stills and not folder.name.startswith("_"):
            settings = yaml.safe_load((folder / "config.yml").read_bytes())
            boxes = [{key: box.get(key, _TOP[key]) for key in _TOP} for box in settings["text"]]
            entries[folder.name] = {"name": settings["name"], "boxes": boxes}
            blanks[folder.name] = stills[0]
    boxes = [_TOP, _TOP | {"anchor_y": 0.8}]
    entries["chubby-bubbles"] = {"name": "Chubby Bubbles Girl", "boxes": boxes}
    blanks["chubby-bubbles"] = originals / "chubby-bubbles.jpg"
    for name, path in blanks.items():
        with Image.open(path) as blank:
            blank.convert("RGB").save(target.with_name(f"{name}.webp"), quality=90)
    target.write_text(json.dumps(entries), encoding="utf-8")


def twins(_: Path, target: Path) -> None:
    target.write_bytes((OWN_DATA / "same_as_met_meme.csv").read_bytes())


# Each file that is made here: how, and from which files or folders of `originals/`.
REDUCTIONS: dict[str, tuple[Callable[[Path, Path], None], tuple[str, ...]]] = {
    "dynahate/dynahate.csv": (dynahate, ("dynahate.csv",)),
    "hatexplain/hatexplain.csv": (hatexplain, ("hatexplain.json",)),
    "imgflip/captions.csv": (imgflip, ("imgflip",)),
    "memotion/same_as_met_meme.csv": (twins, ()),
    "online-misogyny/final_labels.csv": (online_misogyny, ("online-misogyny.csv",)),
    "other-languages/indonesian-hate.csv": (indonesian_hate, ("indonesian-hate.csv",)),
    "other-languages/sentiment.csv": (sentiment, ("xlm-t", "nusax")),
    "templates/templates.json": (templates, ("memegen", "chubby-bubbles.jpg")),
}


def _commonest(values: Iterable[str], otherwise: str) -> str:
    return next((value for value, _ in Counter(values).most_common(1)), otherwise)


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def _write(table: pd.DataFrame, target: Path) -> None:
    table.to_csv(target, index=False, lineterminator="\n")
