import json
import shutil
import subprocess
import zipfile

import pytest

from memeapp import Analyzer, MemeappError
from memeapp.store import assembly
from memeapp.store.manifest import Bundle
from memeapp.store.store import Store, recipe, shipped_bundles
from tests.samples import MEMEAPP


def test_shipped_bundles_are_whole_and_hold_no_local_paths():
    for bundle in shipped_bundles().values():
        bundle.verify()
        assert not any(b"site-packages" in path.read_bytes() for path in bundle.folder.iterdir())


def test_a_missing_bundle_says_what_to_run(empty_home, cli):
    status, _, err = cli("analyze", "--text", "hello", "--offline")
    assert status == 1
    assert "memeapp bundles pull" in err


def test_a_damaged_bundle_is_noticed_and_a_pull_repairs_it(own_home, cli):
    (own_home / "bundles/heads").unlink()
    (Store().pull("heads").folder / "heads.safetensors").write_bytes(b"damaged")
    with pytest.raises(MemeappError, match="memeapp bundles pull heads"):
        Analyzer()
    assert cli("bundles", "verify")[0] == 1
    assert cli("bundles", "pull", "heads")[0] == 0
    assert cli("bundles", "verify")[0] == 0


def test_an_interrupted_pull_leaves_no_half_bundle(empty_home, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(assembly, "check", interrupt)
        with pytest.raises(KeyboardInterrupt):
            Store().pull("expression")
    assert Store().names() == []
    Store().pull("expression").verify()


def test_two_pulls_at_once_both_succeed(own_home):
    (own_home / "bundles/expression").unlink()
    pulls = [subprocess.Popen([*MEMEAPP, "bundles", "pull", "expression"]) for _ in range(2)]
    assert [pull.wait() for pull in pulls] == [0, 0]
    Store().find("expression").verify()


def test_the_list_shows_states_and_the_device(own_home, cli):
    out = cli("bundles", "list", "--device", "cpu")[1]
    states = {line.split()[0]: line for line in out.splitlines() if line}
    assert "installed" in states["vision"]
    assert "not pulled" in states["vgcn"]
    assert states["Device:"] == "Device: cpu"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "Upgrade memeapp"),
        ({"files": {"../../escape": "0"}}, "lead out"),
        ({"name": "../up"}, "lead out"),
        ({"version": "../up"}, "version"),
    ],
)
def test_an_unsafe_or_newer_bundle_is_refused(empty_home, tmp_path, cli, change, cause):
    folder = shutil.copytree(shipped_bundles()["heads"].folder, tmp_path / "offer/heads")
    manifest = folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    status, _, err = cli("bundles", "pull", "--from", folder.parent)
    assert (status, Store().names()) == (1, [])
    assert cause in err


def test_an_archive_with_a_path_that_leaves_it_is_refused(empty_home, tmp_path, cli):
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as archive:
        archive.writestr("../escape/manifest.json", "{}")
    status, _, err = cli("bundles", "import", tmp_path / "bad.zip")
    assert status == 1
    assert "leads out" in err


def test_every_version_that_a_shipped_bundle_requires_can_be_assembled():
    required = {each for b in shipped_bundles().values() for each in b.manifest.required.values()}
    assert [each for each in required if recipe(*each) is None] == []


@pytest.mark.parametrize(
    ("rule", "cause"),
    [({"thresholds": [7]}, "thresholds"), ({"thresholds": [0.5] * 2}, "not suit")],
)
def test_a_damaged_rule_is_named(analyzer, tmp_path, rule, cause):
    heads = Bundle.open(shutil.copytree(shipped_bundles()["heads"].folder, tmp_path / "heads"))
    heads.settings["tasks"]["misogyny"] |= rule
    heads.manifest.write(heads.folder)
    with pytest.raises(MemeappError, match=cause):
        analyzer.using(method=[heads.folder])
