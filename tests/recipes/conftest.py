"""Runs the trainers' real commands on toy data, with every folder that they write swapped."""

import pkgutil
import shutil
from dataclasses import replace
from importlib import import_module

import pytest
import torch
from huggingface_hub import constants

import trainers
from memeapp.store import sources, store
from memeapp.verdicts.heads import modes
from tests.hub import running_hub
from tests.recipes import toy_data, toy_networks
from tests.samples import ROOT
from trainers.__main__ import main
from trainers.datasets import OWN_DATA, contrast, rendering
from trainers.training import stacking
from trainers.training.picture_tuning import PicturePlan
from trainers.training.text_batches import TextPlan

toy_networks.import_timm()
MODULES = [import_module(m.name) for m in pkgutil.walk_packages(trainers.__path__, "trainers.")]
SHIPPED = store.SHIPPED
DEFAULTS = ("vision", "language", "heads")
# What a recipe needs to have been built from the stand-ins.
NEEDS = {
    "multilingual": ("language",),
    "heads": ("vision", "language", "descriptions"),
    "templates": DEFAULTS,
    "cdel": (*DEFAULTS, "bert", "resnet50", "densenet121"),
    "cnn-bilstm": (*DEFAULTS, "bert", "vgg16"),
    "ocr-emotion": ("densenet121",),
    "vgcn": (*DEFAULTS, "bert", "detr", "vgg16"),
}
SIZES = {
    "evaluation.metrics._DRAWS": 20,
    "evaluation.teaching._DRAWS": 1,
    "evaluation.teaching.LEAST_POSITIVES": 2,
    "evaluation.verdicts._REDDIT_POSTS": 10,
    "papers.template_study._EACH": 1,
    "recipes.expression._PIXEL_EPOCHS": 2,
    "recipes.ocr._MEASURED": 12,
    "training.writing_probe._MEMES": 12,
    "training.writing_probe._RENDERED": 60,
}


class Clone:
    """What a developer's clone and store would be: `build` and `compare` write in here."""

    def __init__(self, folder, toys):
        self.folder, self.data, self.cache = folder, toys / "data", toys / "cache"
        if not folder.exists():
            for part in ("bundles", "trainers/papers/results"):
                shutil.copytree(ROOT / part, folder / part)
            (folder / "docs").mkdir()
            (folder / "built").mkdir()

    def enter(self, patch):
        patch.setenv("MEMEAPP_HOME", str(self.folder / "home"))
        patch.chdir(self.folder)
        patch.setattr(store, "SHIPPED", self.folder / "bundles")
        _everywhere(patch, "SHIPPED", self.folder / "bundles")
        _everywhere(patch, "RESULTS", self.folder / "trainers/papers/results")
        _everywhere(patch, "_DOCS", self.folder / "docs")
        return self

    def run(self, *arguments, data=None):
        places = [
            "--data",
            data or self.data,
            "--cache",
            self.cache,
            "--fonts",
            self.data / "fonts",
        ]
        assert main([str(argument) for argument in (*arguments, *places)]) == 0

    def build(self, *names):
        """Each once, after what it needs. Returns the last, assembled as `pull` does it."""
        for name in names:
            if not (done := self.folder / "built" / name).exists():
                for needed in NEEDS.get(name, ()):
                    self.build(needed)
                shutil.rmtree(store.SHIPPED / name, ignore_errors=True)
                self.run("build", name)
                done.touch()
        return store.Store().get(names[-1])


@pytest.fixture
def clone(toys, monkeypatch):
    """Shared, so that each bundle is built once."""
    return Clone(toys / "clone", toys).enter(monkeypatch)


@pytest.fixture
def own_clone(toys, tmp_path, monkeypatch):
    """For a stage of which the other tests need the real one."""
    return Clone(tmp_path / "clone", toys).enter(monkeypatch)


@pytest.fixture(scope="package")
def toys(tmp_path_factory, pytestconfig):
    folder, before = tmp_path_factory.mktemp("toys"), _precious_files()
    torch.set_num_threads(1)  # quicker, for networks this small
    with pytest.MonkeyPatch.context() as patch, running_hub(folder) as hub:
        toy_data.write_all(folder / "data", folder / "own", OWN_DATA)
        _everywhere(patch, "OWN_DATA", folder / "own")
        _shrink(patch)
        _stand_in_for_the_hub(patch, hub, folder / "hub")
        wheels, member = pytestconfig.cache.mkdir("wheels"), sources.wheel_member

        def fetched_once(requirement, file, _):
            return member(requirement, file, wheels)

        patch.setattr(sources, "wheel_member", fetched_once)
        _everywhere(patch, "wheel_member", fetched_once)
        yield folder
    assert _precious_files() == before


def _precious_files():
    folders = (SHIPPED, ROOT / "docs", ROOT / "trainers/papers/results", store.Store().home)
    return {path: path.stat().st_mtime_ns for folder in folders for path in folder.rglob("*")}


def _everywhere(patch, name, value):
    holders = [module for module in MODULES if hasattr(module, name)]
    assert holders, name
    for module in holders:
        patch.setattr(module, name, value)


def _plans():
    for module in MODULES:
        for name, value in list(vars(module).items()):
            if isinstance(value, TextPlan | PicturePlan):
                yield module, name, value


def _shrink(patch):
    for name, value in SIZES.items():
        patch.setattr(f"trainers.{name}", value)
    for module in MODULES:
        if getattr(module, "WIDTH", None) == 768:
            patch.setattr(module, "WIDTH", toy_networks.WIDTH)
    for mode, columns in modes(toy_networks.WIDTH, toy_networks.WIDTH).items():
        patch.setitem(stacking.MODES, mode, columns)
    for module, name, plan in _plans():
        passes = 12 if isinstance(plan, TextPlan) else 2
        small = replace(plan, rank=4, passes=passes, rate=0.01, batch=24)
        patch.setattr(module, name, small)
    patch.setattr("trainers.datasets.writing._covers", lambda *_: True)  # we have one font
    sentences = contrast.contrast_sentences(1)[::4]
    _everywhere(patch, "contrast_sentences", lambda *_: sentences)

    def at_most_two(render):
        return lambda data, fonts, count, *rest: render(data, fonts, min(count, 2), *rest)

    for name in ("rendered_memes", "rendered_screenshots"):
        _everywhere(patch, name, at_most_two(getattr(rendering, name)))


def _stand_in_for_the_hub(patch, hub, cache):
    """The trainers find the stand-ins in the Hub's cache, and `pull` downloads them from `hub`."""
    published = import_module("trainers.papers.backbones").PUBLISHED
    repos = {entry[:2] for entry in published.values()}
    for repo, revision in repos | {(plan.repo, plan.revision) for *_, plan in _plans()}:
        folder = cache / f"models--{repo.replace('/', '--')}/snapshots/{revision}"
        toy_networks.save_stand_in(repo, folder, toy_data.HARMFUL + toy_data.KIND)
        hub.files |= {f"{repo}/{path.name}": path.read_bytes() for path in folder.iterdir()}
    patch.setattr(constants, "HF_HUB_CACHE", str(cache))
    patch.setattr(constants, "HF_HUB_OFFLINE", True)
    patch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    patch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", hub.url + "/raw/{repo_id}/{filename}")
    download = sources.download

    def online(*arguments):
        with pytest.MonkeyPatch.context() as inner:
            inner.setattr(constants, "HF_HUB_OFFLINE", False)
            return download(*arguments)

    patch.setattr(sources, "download", online)
