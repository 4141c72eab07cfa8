import pytest

from memeapp.store.store import DEFAULT_BUNDLES, Store


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A store with the default bundles, for the collections and the blocklist of one test file."""
    (root := tmp_path_factory.mktemp("home") / "bundles").mkdir()
    for name in DEFAULT_BUNDLES:
        (root / name).symlink_to(Store().get(name).folder)
    return root.parent
