"""Against a real server. It is opt-in: docs/second-opinion.md says how to make the model's files."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from memeapp.opinions import large_model
from memeapp.opinions.question import ASKED
from memeapp.verdicts.second_opinion import failure_of
from tests.collection.made_up import result as made_up
from tests.samples import kitten
from tests.ui.serving import until

FOLDER = Path(os.environ.get("MEMEAPP_TEST_GGUF", ""))
pytestmark = pytest.mark.skipif(not FOLDER.name, reason="set MEMEAPP_TEST_GGUF")
OWN = made_up(None, "I HATE MONDAYS <end_of_utterance> <__media__>", 0.9, width=225)


@contextmanager
def llama_server(analyzer, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = ["llama-server", "-m", FOLDER / "model.gguf", "--port", str(port), "-c", "4096"]

    def is_ready():
        assert server.poll() is None
        try:
            return httpx.get(f"{url}/health", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen([*command, "--no-warmup", *options]) as server:
        try:
            until(is_ready)
            yield analyzer.using(second_opinion="SmolVLM-256M-Instruct", second_opinion_url=url)
        finally:
            server.kill()


def test_a_real_server_takes_the_picture_and_keeps_to_the_schema(analyzer, monkeypatch):
    monkeypatch.setattr(large_model, "PATIENCE", 900)  # on a CPU
    with llama_server(analyzer, "--mmproj", FOLDER / "mmproj.gguf") as asking:
        (result,) = asking.second_opinions([OWN], [kitten().reduce(2)])
    opinion = result.second_opinion
    assert opinion, result.notes
    print(opinion)
    assert opinion.reason and result.flagged == opinion.flagged
    assert opinion.labels.keys() >= {task.name for task in ASKED if not task.parent}
    assert asking.second_opinions([OWN], [kitten().reduce(2)]) == [result]  # the server is gone


def test_a_real_server_without_vision_leaves_our_verdict(analyzer):
    with llama_server(analyzer) as asking:
        (result,) = asking.second_opinions([OWN], [kitten().reduce(2)])
    assert result.flagged and "image input is not supported" in failure_of(result)
