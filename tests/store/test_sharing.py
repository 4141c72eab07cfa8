import subprocess

import pytest

from memeapp import Analyzer
from memeapp.store.store import Store
from tests.hub import COMMIT, running_hub
from tests.samples import EXAMPLES, MEMEAPP

NAMES = ["expression", "faces", "ocr"]


def bundles(hub, *arguments, **environment):
    command = [*MEMEAPP, "bundles", *arguments]
    return subprocess.run(
        command, env=hub.environment | environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    with running_hub(tmp_path_factory.mktemp("hf")) as hub:
        pushed = bundles(hub, "push", "lab/memes", *NAMES)
        assert pushed.stdout == COMMIT + "\n", pushed.stderr
        yield hub


def test_a_push_is_private_and_has_cards(hub):
    assert hub.created.get("private") or hub.created.get("visibility") == "private"
    assert b"## Terms" in hub.files["expression/README.md"]


def test_pulled_bundles_answer_alike_despite_a_dropped_connection(hub, analyzer, empty_home):
    hub.drops = 1
    pulled = bundles(hub, "pull", "--from", f"lab/memes@{COMMIT}", MEMEAPP_HOME=str(empty_home))
    assert (pulled.returncode, hub.drops, Store().names()) == (0, 0, NAMES), pulled.stderr
    ours = Analyzer(only="text,faces", offline=True, device="cpu").analyze(
        EXAMPLES / "astronaut.jpg"
    )
    assert ours == analyzer.using(only="text,faces").analyze(EXAMPLES / "astronaut.jpg")


def test_a_private_repo_asks_for_a_token(hub, empty_home):
    pulled = bundles(hub, "pull", "--from", "lab/memes", MEMEAPP_HOME=str(empty_home), HF_TOKEN="")
    assert pulled.returncode == 1
    assert "HF_TOKEN" in pulled.stderr


def test_one_damaged_file_installs_nothing(hub, empty_home, monkeypatch):
    monkeypatch.setitem(hub.files, "ocr/lexicon.json", b"{}")
    pulled = bundles(hub, "pull", "--from", "lab/memes", MEMEAPP_HOME=str(empty_home))
    assert (pulled.returncode, Store().names()) == (1, [])
    assert "checksum" in pulled.stderr
