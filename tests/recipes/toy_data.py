"""A few dozen made-up examples in the layout of every dataset, with an easy rule behind them."""

import json
import shutil
from itertools import cycle, islice

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance, ImageFont, ImageOps

from memeapp.schema.tasks import TASKS
from tests.samples import HATEFUL, kitten, portrait, write
from trainers.datasets.blanks import CATS, MEN, WOMEN
from trainers.datasets.fer import EXPRESSIONS

HARMFUL = [HATEFUL, "women are stupid and useless", "stupid girls belong in the kitchen"]
KIND = ["have a wonderful day my friend", "what a lovely sunny day", "my cat is a wonderful friend"]
TEMPLATES = ("rollsafe", "db", "exit", "oag", "chubby-bubbles", "plain")
_LANGUAGES = "spanish portuguese german french italian indonesian".split()
MET_MEMES = {"train": 12, "validation": 6, "test": 6}
_BOX = {"anchor_x": 0, "anchor_y": 0, "scale_x": 1, "scale_y": 0.25, "angle": 0, "color": "white"}
_POSTS = 12


def text_of(index):
    """Every odd example is harmful, in every way."""
    return (KIND, HARMFUL)[index % 2][index // 2 % 3]


def labels_of(index):
    harmful, turn = index % 2, index // 2
    labels = {}
    for name, task in TASKS.items():
        if task.parent:
            labels[name] = harmful * (turn % 2)
        elif task.kind == "graded":
            labels[name] = (1 + turn % 3) * (harmful if task.risk_from else 1 - harmful)
        elif task.kind == "flag":
            labels[name] = harmful if task.part != "emotion" else 1 - harmful
    return labels | {"sentiment": "negative" if harmful else ("positive", "neutral")[turn % 2]}


def face(seed):
    """One woman, a little different each time."""
    rng = np.random.default_rng(seed)
    image = portrait().rotate(rng.uniform(-9, 9), Image.Resampling.BILINEAR, center=(128, 115))
    image = ImageEnhance.Contrast(image).enhance(rng.uniform(0.5, 1.5))
    return ImageOps.mirror(image) if rng.random() < 0.5 else image


def meme(index, has_face):
    image = Image.new("RGB", (300, 200), ("white", "pink")[index % 2])
    picture = face(index) if has_face else kitten()
    image.paste(picture.resize((130 + index * 7 % 60, 160)), (index, 40))
    return write(image, text_of(index)[:32], (150, 20), 17)


def blank(name):
    blocks = np.random.default_rng(list(name.encode())).integers(256, size=(6, 8, 3), dtype="uint8")
    return Image.fromarray(blocks).resize((320, 240), Image.Resampling.NEAREST)


def write_all(data, own, real_own):
    """`own` takes the place of the trainers' own data, `real_own`."""
    _thin(real_own, own)
    _memes(data, own)
    _templates(data, own)
    _posts(data)
    _faces(data)
    rng, words = np.random.default_rng(0), sorted(set(" ".join(HARMFUL + KIND).split()))
    rows = (" ".join([word, *map(str, rng.normal(size=8).round(3))]) for word in words)
    _file(data / "glove/glove.txt").write_text("\n".join(rows))
    _file(data / "fonts/plain.ttf").write_bytes(ImageFont.load_default(10).font_bytes)


def _file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _table(path, rows=None, **columns):
    """A column that is a list repeats, and a single value fills its column."""
    cycled = {
        name: list(islice(cycle(values), _POSTS)) if isinstance(values, list) else values
        for name, values in columns.items()
    }
    pd.DataFrame(rows or cycled).to_csv(_file(path), index=False)


def _thin(real, own):
    shutil.copytree(real, own)
    for path in own.glob("*.csv"):
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        if {"text", "split"} <= set(table):
            sorts = [
                table.split,
                table.text.str.contains("{", regex=False),
                table.get("hate", table.split),
            ]
            few = table.sample(frac=1, random_state=0).groupby(sorts).head(3)
            few.to_csv(path, index=False)
    shutil.copyfile(own / "lines.csv", own / "fresh.csv")
    shutil.copyfile(own / "parallel.csv", own / "fresh-parallel.csv")


def _memes(data, own):
    splits = [split for split, count in MET_MEMES.items() for _ in range(count)]
    memes = [("met-meme", "", split) for split in splits] + [("memotion", "", "train")] * 2
    for source in ("memesite", "website", "reddit"):
        memes += [("memes", f"{source}/", split) for split in ("train", "test")]
    folders = {"met-meme": "Eimages", "memotion": "images", "memes": "pictures"}
    rows = []
    for index, (dataset, source, split) in enumerate(memes):
        file = f"{source}image_{index}.jpg"
        picture = meme(index, has_face=dataset == "met-meme" and index % 12 != 5)
        picture.save(_file(data / dataset / folders[dataset] / file))
        rows.append({"dataset": dataset, "file": file, **labels_of(index), "split": split})
    _table(own / "labels.csv", rows)

    def each(row_of, *datasets):
        return [row_of(i, row["file"]) for i, row in enumerate(rows) if row["dataset"] in datasets]

    def feelings(index, file):
        feeling, offence = f"{(1, 3, 2, 6, 7, 4)[index % 6]}(a feeling)", f"{index % 2}(a level)"
        return {
            "file_name": file,
            "sentiment category": feeling,
            "offensiveness detection": offence,
            "intention detection": f"{index % 5 + 1}(an intention)",
            "metaphor occurrence": index % 2,
        }

    def memotion(index, file):
        return {
            "image_name": file,
            "text_corrected": text_of(index),
            "humour": ("funny", "not_funny")[index % 2],
            "sarcasm": ("general", "not_sarcastic")[index % 2],
            "offensive": ("not_offensive", "slight")[index % 2],
            "motivational": ("motivational", "not_motivational")[index % 2],
            "overall_sentiment": labels_of(index)["sentiment"],
        }

    met_texts = each(lambda i, file: {"file_name": file, "text": text_of(i)}, "met-meme")
    _table(data / "met-meme/E_text.csv", met_texts)
    _table(data / "met-meme/label_E.csv", each(feelings, "met-meme"))
    _table(data / "memotion/labels.csv", each(memotion, "met-meme", "memotion"))
    twins = each(lambda _, file: {"image_name": file, "metmeme_file_name": file}, "met-meme")
    _table(data / "memotion/same_as_met_meme.csv", twins)
    _table(data / "memotion/2000_testdata.csv", corrected_text=KIND)
    read = each(lambda i, file: {"file": file, "text": text_of(i)}, "memes")
    _table(data / "memes/captions.csv", read[:-1])  # the last has no words
    _table(
        own / "faces.csv",
        [
            {"file": f"image_{i}", "x": i + 80, "y": 110, "kind": kind, "sentiment": "positive"}
            for i, kind in ((18, "photo"), (19, "photo"), (20, "drawn"))
        ],
    )


def _templates(data, own):
    for name in (*TEMPLATES, *MEN, *WOMEN, *CATS):
        blank(name).save(_file(data / f"templates/{name}.webp"))
    entries = {name: {"name": name.title(), "boxes": [_BOX]} for name in TEMPLATES}
    (data / "templates/templates.json").write_text(json.dumps(entries))
    blank("captioned").save(_file(data / "imgflip/templates/Blocks.webp"))
    captions = [{"id": f"c{i}", "template": "Blocks"} for i in range(36)]
    texts = [row | {"text": text_of(i).replace(" ", " | ", 1)} for i, row in enumerate(captions)]
    _table(data / "imgflip/captions.csv", texts)
    labels = [
        row | {"stratum": "random", **labels_of(i), "split": list(MET_MEMES)[i // 12]}
        for i, row in enumerate(captions)
    ]
    _table(own / "imgflip.csv", labels)


def _posts(data):
    texts, flags = list(map(text_of, range(6))), [0, 1]
    splits = [split for split in ("train", "dev", "test") for _ in range(4)]
    edos = [
        {
            "text": text_of(i),
            "label_sexist": ("not sexist", "sexist")[i % 2],
            "label_vector": ("none", "3.2 stereotypes")[i % 2],
            "split": splits[i % 12],
        }
        for i in range(72)
    ]
    _table(data / "edos/edos_labelled_aggregated.csv", edos)
    _table(data / "dynahate/dynahate.csv", text=texts, label=flags, split=splits)
    _table(data / "hatemoji/train.csv", text=texts, label_gold=flags, target=["none", "wom"])
    _table(data / "hahackathon/train.csv", text=texts, is_humor=[1, 0])
    _table(
        data / "online-misogyny/final_labels.csv",
        entry_id=range(_POSTS),
        body=texts,
        level_1=["Nonmisogynistic", "Misogynistic"],
    )
    _table(
        data / "hatexplain/hatexplain.csv",
        comment=texts,
        label=["normal", "hatespeech"],
        Gender=["No_gender", "Women"],
        Race="No_race",
        Religion="Nonreligious",
        Sexual_Orientation="No_orientation",
        Miscellaneous="",
    )
    _file(data / "goemotions/labels.txt").write_text("joy\nanger\n")
    comments = [f"{text}\t{i % 2}\tkey" for i, text in enumerate(texts)]
    (data / "goemotions/train.tsv").write_text("\n".join([*comments, "both\t0,1\tkey"]))
    for part in ("offensive/train", "irony/train", "sentiment/val", "emotion/train"):
        _file(data / f"tweeteval/{part}_text.txt").write_text("\n".join(texts))
        (data / f"tweeteval/{part}_labels.txt").write_text("1\n0\n" * 3)
    foreign, texts = data / "other-languages", ["was für ein schöner Tag", "Frauen sind dumm"]
    _table(foreign / "gahd.csv", text=texts, label=flags, split=splits)
    nobody = dict.fromkeys(("homophobia", "racism", "xenophobia", "obscene"), 0)
    _table(foreign / "told-br.csv", text=texts, misogyny=[0, 3], insult=[0, 2], **nobody)
    nobody = dict.fromkeys(("HS_Religion", "HS_Race"), 0)
    _table(foreign / "indonesian-hate.csv", Tweet=texts, HS=flags, HS_Gender=flags, **nobody)
    posts = [
        {"text": text, "sentiment": sentiment, "language": language, "split": split}
        for language in _LANGUAGES
        for split in ("train", "validation")
        for text, sentiment in zip(texts, ("positive", "negative"), strict=True)
    ]
    _table(foreign / "sentiment.csv", posts)


def _faces(data):
    usages = ["Training"] * 32 + ["PublicTest"] * 16 + ["PrivateTest"] * 16
    faces, votes = [], []
    for index, usage in enumerate(usages):
        crop = face(index).crop((72, 62, 184, 174)).convert("L").resize((48, 48))
        faces.append({"emotion": index % 7, "pixels": " ".join(map(str, crop.tobytes()))})
        counts = {name: 10 * (index % 8 == i) for i, name in enumerate(EXPRESSIONS)}
        votes.append({"Usage": usage, **counts, "unknown": 0, "NF": 0})
    _table(data / "fer2013.csv", faces)
    _table(data / "ferplus/fer2013new.csv", votes)
