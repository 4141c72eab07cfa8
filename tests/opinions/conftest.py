import pytest

from memeapp.opinions import large_model
from memeapp.opinions.kept import KeptAnswers
from tests.batch.conftest import quick  # noqa: F401
from tests.opinions.stand_in import MODEL, standing_in


@pytest.fixture
def server():
    with standing_in() as running:
        yield running


@pytest.fixture(autouse=True)
def no_earlier_answers(tmp_path, monkeypatch):
    """The shared analyzer has the usual store, whose answers no test may read or add to."""
    monkeypatch.setattr(large_model, "KeptAnswers", lambda path: KeptAnswers(tmp_path / path.name))


@pytest.fixture
def asking(analyzer, server):
    return analyzer.using(second_opinion=MODEL, second_opinion_url=server.url)
