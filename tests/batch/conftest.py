import pytest

from memeapp.cli import analyze


@pytest.fixture
def quick(analyzer, monkeypatch, tmp_path):
    """Commands run in `tmp_path`, on models that are loaded already."""

    def shared(device, offline, **options):
        return analyzer.using(**options)

    monkeypatch.setattr(analyze, "Analyzer", shared)
    monkeypatch.chdir(tmp_path)
