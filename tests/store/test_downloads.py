import hashlib
import random
import time
from dataclasses import replace

import pytest
from huggingface_hub import constants
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memeapp.schema.errors import BundleError
from memeapp.store.manifest import Source
from memeapp.store.sources import download_size, fetch, fetch_all
from memeapp.store.store import Store, shipped_bundles
from tests.hub import COMMIT, TOKEN, running_hub

CONTENT = random.Random(0).randbytes(600_000)


def span(offset=1000, size=500_000):
    digest = hashlib.sha256(CONTENT[offset : offset + size]).hexdigest()
    return Source("weights", digest, size, "lab/memes", COMMIT, offset)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with running_hub(tmp_path / "hf") as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        hub.files["weights"] = CONTENT
        yield hub


def test_a_429_is_waited_out(hub, tmp_path):
    hub.busy_until = time.monotonic() + 1
    assert fetch(span(), tmp_path).read_bytes() == CONTENT[1000:501_000]
    assert len(hub.requests) <= 2


def test_dropped_connections_are_not_fatal_while_each_makes_progress(hub, tmp_path):
    hub.drops = 9
    assert fetch(span(), tmp_path).read_bytes() == CONTENT[1000:501_000]
    assert len(hub.requests) == 10


def test_connections_that_bring_nothing_end_in_an_error(hub, tmp_path):
    hub.drops, hub.cut = 99, 0
    with pytest.raises(BundleError, match="weights of lab/memes: the connection keeps ending"):
        fetch(span(), tmp_path)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    offset=st.integers(0, 300_000),
    size=st.integers(1, 300_000),
    left=st.sampled_from(["nothing", "a part", "all", "wrong bytes", "the whole file"]),
    ranges=st.booleans(),
    drops=st.integers(0, 2),
)
def test_any_span_arrives_whatever_was_left_and_however_the_mirror_answers(
    hub, tmp_path, offset, size, left, ranges, drops
):
    hub.ranges, hub.drops = ranges, drops
    source, wanted = span(offset, size), CONTENT[offset : offset + size]
    leftovers = {
        "nothing": b"",
        "a part": wanted[: size // 2],
        "all": wanted,
        "wrong bytes": bytes(size // 2),
        "the whole file": CONTENT,
    }
    (tmp_path / source.sha256).write_bytes(leftovers[left])
    assert fetch(source, tmp_path).read_bytes() == wanted


def test_a_changed_file_is_refused_and_not_kept(hub, tmp_path):
    hub.files["weights"] = CONTENT[::-1]
    with pytest.raises(BundleError, match="arrived damaged"):
        fetch(span(), tmp_path / "downloads")
    assert not any((tmp_path / "downloads").iterdir())


def test_a_missing_file_is_asked_for_once(hub, tmp_path):
    with pytest.raises(BundleError, match="404"):
        fetch(replace(span(), file="gone"), tmp_path)
    assert len(hub.requests) == 1


def test_progress_rises_to_the_size_that_was_known_beforehand(hub, tmp_path):
    sources, reports = {"a": span(), "b": span(0, 300_000)}, []
    (tmp_path / sources["b"].sha256).write_bytes(CONTENT[:100_000])
    assert (download_size(sources.values(), tmp_path), hub.requests) == (700_000, [])
    fetch_all(sources, tmp_path, lambda *report: reports.append(report))
    assert (reports[0], reports[-1]) == ((0, 700_000), (700_000, 700_000))
    assert reports == sorted(reports)
    assert any(0 < arrived < 500_000 for arrived, _ in reports)


def test_a_wheel_counts_whole_and_once(tmp_path):
    sources = shipped_bundles()["faces"].manifest.sources.values()
    assert 30e6 < download_size(sources, tmp_path) < 40e6


def test_the_store_knows_a_pulls_size_and_reports_its_progress(empty_home):
    store, reports = Store(), []
    assert store.download_size("vision") > 100e6
    size = store.download_size("faces")
    store.pull("faces", progress=lambda *report: reports.append(report))
    assert (reports[0], reports[-1], store.download_size("faces")) == ((0, size), (size, size), 0)
