import os
import shutil

import pytest

from memeapp.schema.tasks import TASKS
from memeapp.store.store import DEFAULT_BUNDLES, Store
from tests.store.releases import write_heads
from tests.ui.serving import serving


@pytest.fixture(scope="session")
def add_method(pipeline):
    """Installs heads with random weights for some parts' tasks, and gives their folder."""

    def add(home, name, *parts):
        default, folder = pipeline.methods[0], home / "bundles" / name
        tasks = [task for task in TASKS.values() if task.part in parts]
        write_heads(folder, "2.0.0", tasks, default.bundle.manifest.requires, default.widths)
        return folder

    return add


@pytest.fixture(scope="session")
def home(tmp_path_factory, add_method):
    """A store with the default bundles, and two methods: "moods" and "harms"."""
    (root := tmp_path_factory.mktemp("home") / "bundles").mkdir()
    for name in DEFAULT_BUNDLES:
        (root / name).symlink_to(Store().get(name).folder)
    add_method(root.parent, "moods", "sentiment", "emotion")
    add_method(root.parent, "harms", "harm")
    yield root.parent
    shutil.rmtree(root.parent)


@pytest.fixture(scope="session")
def own_url(home):
    """Of a local app on that store, which downloads nothing."""
    environment = os.environ | {"MEMEAPP_HOME": str(home)}
    with serving("--device", "cpu", "--offline", env=environment) as (address, _):
        yield address
