import os
import shutil

import pytest
from hypothesis import settings

from memeapp import Analyzer
from memeapp.analyzer import pipeline_of
from memeapp.cli import main
from memeapp.store.store import DEFAULT_BUNDLES, Store
from tests.samples import EXAMPLES, ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
ENVIRONMENT = dict(os.environ)


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer(device="cpu")


@pytest.fixture(scope="session")
def pipeline(analyzer):
    return pipeline_of(analyzer)


@pytest.fixture(scope="session")
def reader(analyzer):
    return analyzer.using(only="text")


@pytest.fixture
def cli(capsysbinary):
    """Runs the command in this process: its status, output and messages."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsysbinary.readouterr()
        return status, printed.out.decode(), printed.err.decode()

    return run


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "memes")


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMEAPP_HOME", str(tmp_path / "empty"))
    return tmp_path / "empty"


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """A store with the default bundles, to which a test may add."""
    (root := tmp_path / "home/bundles").mkdir(parents=True)
    for name in DEFAULT_BUNDLES:
        (root / name).symlink_to(Store().get(name).folder)
    monkeypatch.setenv("MEMEAPP_HOME", str(root.parent))
    return root.parent


@pytest.fixture(scope="session")
def descriptions():
    """The bundle's folder in the usual store, for a test's own store to link to."""
    return Store().get("descriptions").folder


@pytest.fixture(scope="session")
def url():
    """Of a local app. It has the usual store, even if the test that first asks for it has not."""
    from tests.ui.serving import serving

    with serving("--device", "cpu", env=ENVIRONMENT, cwd=ROOT) as (address, _):
        yield address


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()
