import pytest

from memeapp import Collection


@pytest.fixture
def collection(tmp_path):
    with Collection.open(tmp_path / "day.db", create=True) as made:
        yield made
