"""Search by what a picture shows, with the real text tower."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data

from memeapp import Collection, MemeappError
from memeapp.schema.features import BundleId, Features
from memeapp.store.tables import table_rows, write_table
from tests.collection.made_up import result
from tests.samples import kitten, portrait


@pytest.fixture(scope="module")
def photos(analyzer, tmp_path_factory):
    pictures = {"cat": kitten(), "woman": portrait()}
    pictures |= {name: Image.fromarray(getattr(data, name)()) for name in ("coffee", "rocket")}
    seeing = analyzer.using(only="text,sentiment")
    results = [
        replace(seeing.analyze(picture, text=f"hello {name}"), source=name)
        for name, picture in pictures.items()
    ]
    # The rocket is as 1.0.0 stored it.
    earlier = Features({BundleId("vision", "1.0.0"): results[3].features.picture})
    path = tmp_path_factory.mktemp("photos") / "day.db"
    with Collection.open(path, create=True) as collection:
        collection.add([*results[:3], replace(results[3], features=earlier)])
        yield collection


@pytest.mark.parametrize(
    ("description", "source"),
    [
        ("A CAT", "cat"),
        ("eine Tasse Kaffee", "coffee"),
        ("ракета на стартовой площадке", "rocket"),
        ("笑顔の女性の宇宙飛行士", "woman"),
    ],
)
def test_a_picture_is_found_by_its_description_whichever_release_saw_it(
    photos, description, source
):
    assert photos.search(shows=description, limit=1)[0].source == source


def test_the_command_keeps_to_the_words_and_orders_by_the_description(photos, cli):
    def found(*words):
        arguments = ("--shows", "un gato", "--format", "jsonl")
        out = cli("search", photos.database.path, *words, *arguments)[1]
        return [json.loads(line)["source"] for line in out.splitlines()]

    assert (found("hello")[0], len(found("hello")), found("rocket")) == ("cat", 4, ["rocket"])


@pytest.mark.parametrize(
    ("description", "message"), [(" ", "empty"), ("dog " * 200, "500"), ("a " * 70, "tokens")]
)
def test_a_description_that_cannot_be_read_whole_is_refused(photos, description, message):
    with pytest.raises(MemeappError, match=message):
        photos.search(shows=description)


def test_offline_it_says_what_to_pull(photos, empty_home, cli):
    status, _, err = cli("search", photos.database.path, "--shows", "a dog", "--offline")
    assert (status, "memeapp bundles pull descriptions" in err) == (1, True)


@pytest.mark.parametrize(("seed", "message"), [(None, "no picture vectors"), (1, "vision/9.0.0")])
def test_nothing_is_pulled_for_vectors_that_it_cannot_serve(collection, empty_home, seed, message):
    collection.add([result("a.png", seed=seed)])
    with pytest.raises(MemeappError, match=message):
        collection.search(shows="a dog")
    assert not empty_home.exists()


def test_a_table_gives_back_its_rows(tmp_path):
    rows = np.random.default_rng(0).normal(size=(5000, 8)).astype("<f4")
    rows[7], rows[4999] = 0, rows[4999] * 1000
    rows.tofile(tmp_path / "rows")
    write_table(tmp_path / "rows", 8, tmp_path / "table")
    wanted = [4999, 0, 7, 4096, 0]
    error = abs(table_rows(tmp_path / "table", wanted) - rows[wanted]).max(1)
    assert (error <= abs(rows[wanted]).max(1) / 250).all()
