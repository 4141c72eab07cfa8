import shutil
import threading

import pytest
from playwright.sync_api import expect
from starlette.testclient import TestClient

from memeapp.papers import cdel
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import BundleError
from memeapp.server.accounts import Accounts
from memeapp.server.gate import Gate
from memeapp.server.serving import own_routes
from memeapp.stages import Stages
from memeapp.store import assembly
from memeapp.store.store import Store
from memeapp.ui.layout import build
from memeapp.ui.site import Site
from memeapp.ui.uploads import Uploads
from tests.ui.serving import tab, until, visit

OWNER, GUEST = ({"authorization": f"Bearer {name}:x"} for name in ("owner", "guest"))


def test_a_bundle_is_installed_damaged_and_repaired_without_a_restart(page, own_url, home):
    def reopen():
        tab(page, "One meme")
        expect(page.locator("#models")).to_be_hidden()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        tab(page, "Models")

    visit(page, own_url)
    tab(page, "Models")
    expect(page.locator("#models")).to_contain_text("Device: cpu")
    heads, card = (page.locator(f"[data-bundle={name}]") for name in ("heads", "keypoints"))
    expect(heads.locator("h4")).to_have_text(["Scores", "The labels that they rest on", "Limits"])
    card.get_by_role("button", name="Install").click()
    expect(card).to_contain_text("installed")
    (network,) = home.glob("versions/keypoints/*/network.cpu.onnx")
    network.write_bytes(b"cut short")
    reopen()
    expect(card).to_contain_text("does not match its checksum")
    card.get_by_role("button", name="Repair").click()
    expect(card).to_contain_text("installed")
    Store(home).find("keypoints").verify()


def test_a_method_gives_its_size_before_a_download_whose_failure_stays_on_the_page(page, own_url):
    visit(page, own_url)
    tab(page, "Misogyny")
    page.locator("#method-misogyny select").select_option("vgcn")
    expect(page.locator("#method-misogyny")).to_contain_text("with a vocabulary graph")
    page.locator("#summary").get_by_role("button", name="MB").click()
    expect(page.locator("#summary")).to_contain_text("while online")


@pytest.fixture
def shared(own_home, pipeline, tmp_path):
    """A client of a shared app's own routes, on a store of this test's."""
    site = Site(Pipeline(Stages(Store(), pipeline.device), Options()), Uploads(tmp_path, True))
    build(site)
    accounts = Accounts({"owner": "x", "guest": "x"}, ["owner"], True)
    return TestClient(Gate(None, own_routes(site, accounts), accounts))


def view(client, who, **state):
    return client.post("/meme/view", json=state, headers=who).json()["regions"]


def test_a_visitor_can_start_no_download_and_name_no_folder(shared, own_home, add_method, tmp_path):
    Store().pull("vgcn")  # its own weights, without the three backbones
    outside = add_method(tmp_path / "elsewhere", "outside", "harm")
    assert "vgcn" not in view(shared, GUEST)["method-misogyny"]
    for method in ("vgcn", "keypoints", str(outside)):
        summary = view(shared, GUEST, methods=[method], caption="hello")["summary"]
        assert "is not on this server" in summary
    assert shared.post("/models/download?name=vgcn", headers=GUEST).status_code == 403
    cards = shared.get("/models/cards", headers=GUEST).json()["html"]
    assert "It also needs bert, detr, vgg16." in cards
    assert "half-pulled" in cards and "<button" not in cards
    assert not any(own_home.glob("downloads/*"))


def test_nor_can_a_caption_in_another_language(shared, own_home):
    notes = view(shared, GUEST, caption="espero que tengas un día muy bonito con tu familia")[
        "notes"
    ]
    assert "bundles pull multilingual" in notes
    assert Store().find("multilingual") is None


def test_a_new_method_is_offered_at_once_even_beside_a_damaged_bundle(shared, own_home, add_method):
    assert "select" not in view(shared, GUEST)["method-harm"]
    broken = shutil.copytree(add_method(own_home, "fresh", "harm"), own_home / "bundles/broken")
    (broken / "manifest.json").write_text("{")
    assert ">fresh<" in view(shared, GUEST)["method-harm"]
    assert "damaged manifest" in shared.get("/models/cards", headers=GUEST).json()["html"]


def test_a_missing_package_is_named_before_any_download(shared, own_home, monkeypatch):
    monkeypatch.setattr(cdel, "find_spec", lambda name: None)
    assert "dlib" in view(shared, OWNER, methods=["cdel"])["summary"]
    assert "dlib" in shared.post("/models/download?name=cdel", headers=OWNER).json()["detail"]
    assert not any(own_home.glob("downloads/*"))


def test_the_owner_sees_how_far_a_download_is(shared, monkeypatch):
    looked = threading.Event()

    def fetch_half(sources, downloads, progress):
        size = sum(source.size for source in sources.values())
        progress(size // 2, size)
        looked.wait(120)
        raise BundleError("The line dropped.")

    def progress():
        return shared.get("/models/progress", headers=OWNER).json()

    monkeypatch.setattr(assembly, "fetch_all", fetch_half)
    shared.post("/models/download?name=resnet50", headers=OWNER).raise_for_status()
    until(lambda: ">50%<" in progress()["html"])
    looked.set()
    until(lambda: not progress()["running"])
    assert "The line dropped." in progress()["error"]
