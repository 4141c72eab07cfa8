"""A cached value is made again when its item, its bundle or its code changes, and only then."""

import os
import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import CAPTION, ROOT, card
from trainers.features import keys
from trainers.features.vectors import analyses, caption_vectors, picture_vectors
from trainers.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path, tmp_path / "cache")


def chunks(workspace):
    return set(workspace.cache.rglob("*.chunk"))


def edit(monkeypatch, module, line=b"EDITED = True"):
    monkeypatch.setitem(keys._SOURCES, module, keys._SOURCES[module] + b"\n" + line + b"\n")


def test_an_edit_drops_the_features_that_run_through_it_and_no_others(
    workspace, reader, monkeypatch
):
    card().save(file := workspace.data / "card.png")

    def made_again():
        before = chunks(workspace)
        assert analyses(workspace, reader, [(file, None)])[0].text.value == CAPTION
        picture_vectors(workspace, [file])
        caption_vectors(workspace, [CAPTION])
        return {path.parent.name.split("-")[0] for path in chunks(workspace) - before}

    assert made_again() == {"analyses", "pictures", "texts"}
    for module in list(keys._SOURCES):
        if module.startswith(("memeapp.ui", "memeapp.cli", "memeapp.batch", "memeapp.server")):
            edit(monkeypatch, module)
    edit(monkeypatch, "memeapp.ocr.recogniser", b"# only a comment")
    assert made_again() == set()
    edit(monkeypatch, "memeapp.ocr.recogniser")
    assert made_again() == {"analyses"}
    edit(monkeypatch, "memeapp.media.video")  # which decoding imports late
    assert made_again() == {"analyses", "pictures"}


def defined(source):
    namespace = {"__name__": "recipe"}
    exec(source, namespace)
    return namespace["compute"]


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [("+ 1", "+ 2", False), ("SIDE = 3", "SIDE = 4", False), ("RATE = 5", "\n\nRATE = 6", True)],
)
def test_of_a_recipe_only_what_the_function_names_counts(before, after, same):
    source = "RATE = 5\nSIDE = 3\nstep = lambda x: x * SIDE + 1\ncompute = lambda x: step(x)"
    first, second = (keys.code_key(defined(s)) for s in (source, source.replace(before, after)))
    assert (first == second) == same


def test_a_setting_that_a_function_was_given_counts(workspace):
    def power(exponent):
        return lambda x: x**exponent

    assert [workspace.cached("power", [3], power(n)) for n in (2, 3)] == [[9], [27]]
    assert [workspace.cached("pow", [3], partial(pow, exp=n)) for n in (2, 3)] == [[9], [27]]


@dataclass(frozen=True)
class Drawn:
    blank: object


def test_a_changed_file_is_read_again_even_inside_an_item(workspace):
    file = workspace.data / "blank"
    for text in ("one", "three"):
        file.write_text(text)
        assert workspace.cached("text", [Drawn(file)], lambda d: d.blank.read_text()) == [text]


def test_the_code_of_an_item_s_class_counts(monkeypatch):
    before = keys.code_key(len, [Workspace])
    edit(monkeypatch, "trainers.workspace")
    assert keys.code_key(len, [Workspace]) != before


@given(st.integers(0, 4999))
def test_every_entry_of_a_long_array_counts(index):
    assert keys.data_key(np.zeros(5000)) != keys.data_key(np.eye(1, 5000, index)[0])


def test_a_key_is_the_same_in_another_process():
    script = (
        "from trainers.features.keys import code_key; from memeapp.media.decoding import decode;"
        "NAMES = {'a', 'b', 'c'}; print(code_key(lambda x: (decode, NAMES, x in {'d', 'e', 'f'})))"
    )
    found = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(found) == 1
