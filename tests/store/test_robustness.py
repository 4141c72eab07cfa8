import shutil

import pytest

from memeapp import Analyzer, MemeappError
from memeapp.pipeline.registry import named_methods
from memeapp.store.manifest import Bundle
from memeapp.store.sharing import export_archive
from memeapp.store.store import Store
from tests.samples import ROOT

MINE = ROOT / "tests/fixtures/format-1/mine"


@pytest.fixture
def another_mine(tmp_path):
    """Another person's bundle of the same name, as a folder and as an archive."""
    folder = shutil.copytree(MINE, tmp_path / "theirs/mine")
    (folder / "README.md").write_text("Theirs")
    export_archive([Bundle.seal(folder, Bundle.open(folder).manifest)], tmp_path / "theirs.zip")
    return {"import": [tmp_path / "theirs.zip"], "pull": ["--from", folder]}


@pytest.mark.parametrize("action", ["import", "pull"])
def test_a_user_s_bundle_is_replaced_only_when_they_say_so(empty_home, cli, another_mine, action):
    for _ in range(2):  # the same one again loses nothing
        assert cli("bundles", "pull", "--from", MINE)[0] == 0
    status, _, err = cli("bundles", action, *another_mine[action])
    assert (status, "--overwrite" in err) == (1, True)
    assert Store().get("mine").manifest.files == Bundle.open(MINE).manifest.files
    assert cli("bundles", action, *another_mine[action], "--overwrite")[0] == 0
    assert Store().get("mine").file("README.md").read_text() == "Theirs"


def test_stray_files_and_folders_in_the_store_stop_nothing_and_are_left_alone(own_home, cli):
    strays = ["bundles/New folder/a", "bundles/notes/a", "versions/heads/old/a"]
    strays += ["versions/.Trash/1/a", "versions/ocr/.DS_Store", "used-by/.DS_Store"]
    for stray in strays:
        (own_home / stray).parent.mkdir(parents=True, exist_ok=True)
        (own_home / stray).write_bytes(b"\0")
    (own_home / "bundles/heads").unlink()
    assert [cli("bundles", *a)[0] for a in (["pull", "heads"], ["list"], ["verify"])] == [0, 0, 0]
    assert "notes" not in Store().names()
    assert all((own_home / stray).exists() for stray in strays)


@pytest.mark.parametrize("file", ["manifest.json", "heads.safetensors"])
def test_a_damaged_bundle_fails_only_its_users_and_the_advice_works(own_home, cli, file):
    folder = shutil.copytree(MINE, own_home / "bundles/mine")
    shutil.copytree(MINE, own_home / "bundles/sound")
    (folder / file).write_text("{")
    assert "sound" in named_methods(Store())
    with pytest.raises(MemeappError, match="remove") as raised:
        Analyzer(method="mine")
    assert str(folder) in str(raised.value)
    status, _, err = cli("bundles", "verify")
    assert (status, str(folder) in err, "bundles pull" in err) == (1, True, False)
    shutil.rmtree(folder)
    assert cli("bundles", "verify")[0] == 0


def test_a_pull_repairs_a_default_bundle_s_manifest(own_home, cli):
    (own_home / "bundles/heads").unlink()
    (Store().pull("heads").folder / "manifest.json").write_text("")
    assert '"memeapp bundles pull heads"' in cli("bundles", "verify")[2]
    assert [cli("bundles", *a)[0] for a in (["pull", "heads"], ["verify"])] == [0, 0]


def test_a_bundle_that_was_never_needed_is_no_fault(own_home, cli):
    (own_home / "bundles/templates").unlink()
    status, out, _ = cli("bundles", "verify")
    assert (status, "templates: not pulled yet" in out) == (0, True)
