"""What a user made with one release, under the next, which has other encoders."""

import json
import shutil
import zipfile
from dataclasses import replace

import pytest
from PIL import Image

from memeapp import Analysis, Analyzer, MemeappError
from memeapp.explanation import explain
from memeapp.schema.migrations import migrated_manifest
from memeapp.store import assembly, sharing, store
from memeapp.store.manifest import Bundle
from memeapp.store.store import Store
from tests.store.releases import install_flat, upgrade, write_release

ONLY = "text,sentiment,misogyny,harm"
RED = Image.new("RGB", (16, 16), (250, 10, 30))


@pytest.fixture
def shipped(tmp_path, monkeypatch, empty_home):
    """Release 1.0.0, installed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    for module in ("memeapp.cli.bundles", "memeapp.store.inventory"):
        monkeypatch.setattr(f"{module}.DEFAULT_BUNDLES", ("vision", "language", "heads"))
    write_release(store.SHIPPED, "1.0.0")
    install_flat(store.SHIPPED, empty_home)
    return store.SHIPPED


@pytest.fixture
def adapted(shipped, tmp_path, cli):
    """What bundle "mine" says of a red picture. It learnt that label under 1.0.0."""
    (tmp_path / "memes").mkdir()
    rows, results, analyzer = ["file,caption,warm"], [], Analyzer(only=ONLY)
    for index in range(12):
        colour = (200 + index, 20, 20) if index % 2 else (20, 20, 200 + index)
        Image.new("RGB", (16, 16), colour).save(f"memes/{index}.png")
        caption = "red day" if index % 2 else "blue day"
        rows.append(f"{index}.png,{caption},{index % 2}")
        results.append(json.dumps(analyzer.analyze(f"memes/{index}.png", text=caption).to_dict()))
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    (tmp_path / "old.jsonl").write_text("\n".join(results))
    assert cli("adapt", "labels.csv", "--results", "old.jsonl", "--name", "mine")[0] == 0
    return analysed("mine")


def analysed(method=None):
    return Analyzer(only=ONLY, method=method, device="cpu").analyze(RED, text="red day")


def versions(name):
    return sorted(bundle.manifest.version for bundle in Store().versions(name))


def test_a_store_of_1_0_0_is_used_without_assembling_anything(shipped, monkeypatch):
    for folder in shipped.iterdir():  # the same bundles, with their manifests in today's format
        Bundle.open(folder).manifest.write(folder)
    monkeypatch.delattr(assembly, "assemble")
    assert analysed().bundles == dict.fromkeys(["vision", "language", "heads"], "1.0.0")


def test_a_bundle_whose_files_changed_is_assembled_again(shipped):
    (shipped / "language/english.txt").write_text("red")
    Bundle.seal(shipped / "language", Bundle.open(shipped / "language").manifest)
    assert Store().get("language").file("english.txt").read_text() == "red"


def test_an_adapted_bundle_keeps_its_encoders_and_the_default_answers_the_rest(shipped, adapted):
    assert adapted.harm is None
    upgrade(shipped)
    mine, default = analysed("mine"), analysed()
    assert (mine.custom, mine.sentiment) == (adapted.custom, adapted.sentiment)
    assert mine.sentiment != default.sentiment
    assert mine.harm == default.harm
    assert mine.harm.hate.targets["race"]
    assert (mine.bundles["language"], mine.bundles["language/1.0.0"]) == ("2.0.0", "1.0.0")


def test_an_earlier_encoder_is_assembled_on_a_new_machine(shipped, adapted, empty_home):
    folder = shutil.copytree(Store().get("mine").folder, "mine-copy")
    shutil.rmtree(empty_home)
    upgrade(shipped)
    assert analysed(folder).custom == adapted.custom


def test_an_upgrade_removes_the_encoders_that_nothing_needs(shipped, cli):
    upgrade(shipped)
    assert cli("bundles", "pull")[0] == 0
    assert [versions(name) for name in ("vision", "language", "heads")] == [["2.0.0"]] * 3


def test_one_pull_both_repairs_a_bundle_and_removes_outdated_ones(shipped, cli, empty_home):
    outdated = shutil.copytree(empty_home / "bundles", "outdated")
    upgrade(shipped)
    cli("bundles", "pull")
    shutil.copytree(outdated, empty_home / "bundles", dirs_exist_ok=True)
    Store().get("language").file("english.txt").write_text("damaged")
    Store().pull("language").verify()
    assert [versions(name) for name in ("vision", "language", "heads")] == [["2.0.0"]] * 3


def test_an_upgrade_keeps_the_encoders_of_a_user_s_bundle(shipped, adapted, cli):
    upgrade(shipped)
    cli("bundles", "pull")
    assert (versions("language"), versions("heads")) == (["1.0.0", "2.0.0"], ["2.0.0"])
    assert "language 1.0.0 kept" in " ".join(cli("bundles", "list", "--device", "cpu")[1].split())


def test_it_also_keeps_those_of_a_bundle_that_was_used_from_its_folder(shipped, adapted, cli):
    analysed(shutil.move(Store().get("mine").folder, "outside"))
    upgrade(shipped)
    cli("bundles", "pull")
    assert versions("vision") == ["1.0.0", "2.0.0"]


def test_revising_recomputes_a_caption_and_refuses_another_encoder_s_picture(shipped):
    old = Analyzer(only=ONLY)
    text, meme = (
        Analysis.from_dict(old.analyze(picture, text="red").to_dict()) for picture in (None, RED)
    )
    upgrade(shipped)
    new = Analyzer(only=ONLY)
    assert new.revise(text, "blue day") == new.analyze(text="blue day")
    with pytest.raises(MemeappError, match=r"vision/2\.0\.0.*vision/1\.0\.0.*again"):
        new.revise(meme, "blue day")
    fresh = new.analyze(RED, text="red")
    assert explain(new, meme, "hate", RED) == explain(new, fresh, "hate", RED)


def test_adapting_recomputes_old_vectors_or_says_what_is_missing(shipped, adapted, cli):
    upgrade(shipped)
    arguments = ["adapt", "labels.csv", "--results", "old.jsonl", "--name"]
    assert cli(*arguments, "second")[0] == 0
    assert Store().get("second").manifest.requires["vision"] == "2.0.0"
    assert analysed("second").custom["warm"].present
    shutil.rmtree("memes")
    assert "vectors of another encoder, vision/1.0.0" in cli(*arguments, "third")[2]
    assert cli(*arguments, "third", "--base", "mine")[0] == 0


def test_a_bundle_is_refitted_from_the_labels_that_it_kept(shipped, adapted, cli, monkeypatch):
    upgrade(shipped)
    monkeypatch.chdir(shipped)
    assert cli("adapt", "--refit", "mine", "--name", "anew")[0] == 0
    result = analysed("anew")
    assert result.custom["warm"].present
    assert "vision/1.0.0" not in result.bundles


def test_labels_are_published_only_when_asked_for(shipped, adapted, cli, monkeypatch):
    def pushed(*options):
        files = {}
        monkeypatch.setattr(sharing, "_commit", lambda given, *_: files.update(given))
        assert cli("bundles", "push", "lab/memes", "mine", *options)[0] == 0
        return files

    private = pushed()
    assert "mine/labels.csv" not in private
    assert "labels.csv" not in json.loads(private["mine/manifest.json"])["files"]
    assert "mine/labels.csv" in pushed("--with-labels")


def test_an_archive_of_1_0_0_imports_and_pins_nothing(shipped, adapted, empty_home, cli):
    with zipfile.ZipFile("old.zip", "w") as archive:
        for path in empty_home.glob("bundles/*/*"):
            archive.write(path, path.relative_to(empty_home / "bundles"))
        for path in Store().get("mine").folder.iterdir():
            archive.write(path, f"mine/{path.name}")
    shutil.rmtree(empty_home)
    upgrade(shipped)
    assert cli("bundles", "import", "old.zip")[0] == 0
    assert [versions(name) for name in ("vision", "language")] == [["1.0.0"]] * 2
    assert analysed().bundles["heads"] == "2.0.0"
    assert analysed("mine").custom == adapted.custom


def test_an_archive_carries_both_versions(shipped, adapted, empty_home, cli, monkeypatch):
    upgrade(shipped)
    before = analysed("mine")
    assert cli("bundles", "export", "all.zip")[0] == 0
    shutil.rmtree(empty_home)
    monkeypatch.delattr(assembly, "assemble")
    assert cli("bundles", "import", "all.zip")[0] == 0
    assert analysed("mine") == before


def test_a_bundle_pulled_from_a_folder_outlasts_an_upgrade(shipped, cli):
    shutil.copytree(Store().get("heads").folder, "offer/heads")
    assert cli("bundles", "pull", "--from", "offer")[0] == 0
    before = analysed()
    upgrade(shipped)
    cli("bundles", "pull")
    assert analysed() == before


def test_what_1_0_0_imported_stays_pinned_only_if_it_is_not_that_release_s():
    # The manifest of the `heads` that 1.0.0 shipped, as far as it matters.
    released = {
        "format": 1,
        "kind": "heads",
        "networks": {},
        "settings": {"tasks": {}},
        "assembled_from": "elsewhere",
        "files": {
            "README.md": "0fa7f043782728c35ef12372115f80892c555bace60b4611a08a01c4f33578a7",
            "heads.safetensors": "d05520d0ba26e48c8b804f753611a80cb0178677d532cc844a2594cc3f1d2793",
        },
    }
    retrained = released | {"files": released["files"] | {"heads.safetensors": "0"}}
    assert [migrated_manifest(each)["pinned"] for each in (released, retrained)] == [False, True]


def test_an_encoder_that_no_release_had_is_named(shipped):
    heads = Bundle.open(shutil.copytree(Store().get("heads").folder, shipped.parent / "odd"))
    replace(heads.manifest, requires={"vision": "1.0.0", "language": "7.0.0"}).write(heads.folder)
    with pytest.raises(MemeappError, match=r'"language" 7\.0\.0 is needed'):
        analysed([heads.folder])
