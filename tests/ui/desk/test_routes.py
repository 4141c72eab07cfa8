"""The desk's routes, behind the real gate, without a browser."""

import io
import json
import secrets
import shutil
import sqlite3
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from memeapp import Analyzer, Collection
from memeapp.analyzer import pipeline_of
from memeapp.collection import adding
from memeapp.collection.memes import Entry
from memeapp.schema.errors import MemeappError
from memeapp.schema.results import Analysis
from memeapp.server.accounts import Accounts
from memeapp.server.gate import Gate
from memeapp.server.serving import own_routes
from memeapp.ui.desk import access
from memeapp.ui.desk.shelving import DOWNLOADS
from memeapp.ui.layout import build
from memeapp.ui.site import Site
from memeapp.ui.uploads import Uploads
from tests.samples import EXAMPLES, ROOT, card, encoded
from tests.ui.serving import until

EARLIER = ROOT / "tests/fixtures/format-1"
CAT = (EXAMPLES / "cat.jpg").read_bytes()


@pytest.fixture(scope="module")
def own_pipeline(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEMEAPP_HOME", str(home))
        return pipeline_of(Analyzer(device="cpu"))


@pytest.fixture
def start_app(own_pipeline, tmp_path):
    def start(passwords=(), shared=True, owners=()):
        accounts = Accounts(dict.fromkeys(passwords, "secret"), owners, shared)
        build(site := Site(own_pipeline, Uploads(tmp_path, shared)))
        gate = Gate(None, own_routes(site, accounts), accounts)

        def user(name):
            headers = {"authorization": f"Bearer {name}:secret", "cookie": f"memeapp-80={name}"}
            return User(TestClient(gate, "http://localhost", headers=headers))

        return user

    return start


class User:
    def __init__(self, client):
        self.client, self.seat = client, secrets.token_hex(16)

    def post(self, id_, route, **body):
        return self.client.post(f"/desk/{id_}/{route}", json=body)

    def add(self, files, id_=None, wait=True, **body):
        if id_ is None:
            id_ = self.post(secrets.token_hex(16), "new", name="Monday").json()["id"]
        job = secrets.token_hex(16)
        for name, content in files:
            self.client.put(
                f"/desk/{id_}/files", params={"job": job, "name": name}, content=content
            ).raise_for_status()
        for _ in range(2):  # a double click
            self.post(id_, "start", job=job, **body).raise_for_status()
        until(lambda: not (wait and self.state(id_)["running"]))
        return id_

    def state(self, id_):
        return self.client.get(f"/desk/{id_}/state").json()

    def told(self, id_):
        return self.state(id_)["regions"]["desk-run"]

    def download(self, id_, file):
        return self.client.get(self.post(id_, "download", file=file).json()["address"])


def test_a_collection_is_its_maker_s_until_shared_and_reviewers_do_not_collide(start_app):
    user = start_app(["first", "second"])
    first, second = user("first"), user("second")
    id_ = first.add([("cat.jpg", CAT), ("card.png", encoded(card()))])
    picture = f"/desk/{id_}/memes/1/picture"
    assert id_ not in second.client.get("/desk").text
    assert second.client.get(picture).status_code == 404
    assert second.post(id_, "new", name="Mine now").status_code == 404
    first.post(id_, "change", do="share")
    assert second.client.get(picture).headers["content-type"] == "image/jpeg"
    assert second.post(id_, "change", do="delete").status_code == 403
    (ours,), (theirs,) = (u.post(id_, "next", seat=u.seat).json() for u in (first, second))
    assert ours["id"] != theirs["id"]
    step = first.post(id_, "decide", meme=ours["id"], decision="keep").json()["step"]
    assert "first has just" in second.post(id_, "decide", meme=ours["id"], decision="remove").text
    assert second.post(id_, "undo", step=step).status_code == 403
    assert ",first,keep," in second.download(id_, "decisions.csv").text
    assert "/collections/" not in second.download(id_, "results.jsonl").text
    first.post(id_, "change", do="delete")
    assert first.client.get(picture).status_code == 404


def test_a_visitor_s_collection_is_private_limited_and_expires(start_app, home, monkeypatch):
    user = start_app()
    visitor, other = user("one"), user("two")
    stored = json.loads((EARLIER / "results.jsonl").read_text().splitlines()[6])
    id_ = visitor.add([("a.jsonl", json.dumps(stored | {"source": str(EXAMPLES / "cat.jpg")}))])
    assert "not its picture" in visitor.client.get(f"/desk/{id_}/memes/1/picture").text
    assert other.client.get(f"/desk/{id_}/state").status_code == 404
    assert visitor.post(id_, "start", job="0" * 32, path=str(EXAMPLES)).status_code == 403
    assert visitor.post(id_, "decide", meme=1, decision="block").status_code == 403
    monkeypatch.setattr(adding, "MAX_SHARED_MEMES", 1)
    assert "takes up to 1 meme" in visitor.told(visitor.add([("a.jpg", CAT), ("b.jpg", CAT)], id_))
    monkeypatch.setattr(access, "MAX_BYTES", 1)
    assert "no more room" in other.post("1" * 32, "new", name="More").text
    with closing(sqlite3.connect(home / "collections/shelf.db")) as sql, sql:
        sql.execute("UPDATE collections SET used = used - ?", [access.KEPT_SECONDS + 1])
    visitor = start_app()("one")
    until(lambda: "1 collection of yours expired" in visitor.client.get("/desk").text)
    assert "has expired" in visitor.state(id_)["detail"]
    assert not (home / "collections" / id_).exists()


def test_nothing_from_a_shared_app_names_the_server_s_folders(start_app, home, tmp_path):
    def unpacked(content):
        if not content.startswith(b"PK"):
            return content
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(unpacked(archive.read(name)) for name in archive.namelist())

    (folder := tmp_path / "secret").mkdir()
    card().save(folder / "typed.png")
    (folder / "broken.jpg").write_text("no picture")
    local = start_app(shared=False)("owner")
    id_ = local.add([("trip/cat.jpg", CAT)], path=str(folder))
    local.add([], id_, path=shutil.copy(EARLIER / "results.csv", folder))
    for meme in (1, 2, 3):
        local.post(id_, "decide", meme=meme, decision="keep").raise_for_status()
        form = {"collection": id_, "meme": meme, "changes": {"hate": "0"}}
        local.client.post("/desk/labels", json=form)
    assert str(folder) in local.download(id_, "results.csv").text
    user = start_app(["lead", "guest"], owners=["lead"])
    lead, guest = user("lead"), user("guest")
    lead.post(id_, "change", do="share")
    lead.post(id_, "draw", size=50, verdicts=["hate"]).raise_for_status()
    lead.post(id_, "coded", coder="", meme=2, answers={"hate": "no"}).raise_for_status()
    shown = [guest.client.get("/desk"), guest.client.get(f"/desk/{id_}/state")]
    shown += [
        guest.post(id_, "view", part=p, filters={"decision": ""}) for p in ("queue", "labels")
    ]
    for meme in (1, 2, 3):
        shown.append(guest.post(id_, "open", seat=guest.seat, meme=meme))
        shown.append(guest.client.post("/desk/labels", json={"collection": id_, "meme": meme}))
    pages = "".join(answer.text for answer in shown)
    for name in ("typed.png", "trip/cat.jpg", "Imported from results.csv"):
        assert name in pages
    assert str(tmp_path.parent) not in pages
    for file in (*DOWNLOADS, "sheet.zip", "answers.csv"):
        content = unpacked(lead.download(id_, file).content)
        assert b"typed.png" in content or file == "sheet.zip", file
        assert str(tmp_path.parent).encode() not in content, file
    with closing(sqlite3.connect(home / "collections" / id_ / "collection.db")) as sql:
        sql.execute("PRAGMA user_version = 999")
    assert str(home) in lead.state(id_)["detail"]
    assert guest.state(id_)["detail"].startswith("…/collections/")


def test_no_given_file_is_ignored(start_app, tmp_path):
    owner = start_app(shared=False)("owner")
    files = [("results.jsonl", (EARLIER / "results.jsonl").read_bytes()), ("cat.jpg", CAT)]
    files += [("new.png", encoded(card())), ("notes.txt", b"hi"), ("posts.csv", b"a,b\n1,2\n")]
    card("FROM A FOLDER").save(tmp_path / "typed.png")
    id_ = owner.add(files, path=f'"{tmp_path / "typed.png"}"')
    assert owner.state(id_)["counts"]["memes"] == 15
    for words in ("2 analysed", "13 new", "matched to results: 1", "notes.txt", "posts.csv has"):
        assert owner.told(id_).count(words) == 1
    assert owner.client.get(f"/desk/{id_}/memes/7/picture").status_code == 200
    assert "1 already done" in owner.told(owner.add(files[2:3], id_))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[: len(whole) // 2], "is damaged, or was not copied whole"),
        (lambda whole: bytes(100) + whole[100:], "is not a memeapp collection, or its start is"),
        (lambda whole: b"a,b\n1,2\n", "is not a memeapp collection"),
        (lambda whole: b"", "is empty"),
    ],
)
def test_a_broken_collection_s_file_is_called_that(start_app, tmp_path, damage, cause):
    content = damage((ROOT / "tests/fixtures/collection-1/day.db").read_bytes())
    owner = start_app(shared=False)("owner")
    assert f"<li>my day.db {cause}" in owner.told(owner.add([("my day.db", content)]))
    (path := tmp_path / "day.db").write_bytes(content)
    with pytest.raises(MemeappError, match=f"day.db {cause}"):
        Collection.open(path)


def test_a_result_that_was_read_without_its_folders_is_written_back_with_them(tmp_path):
    result = Analysis("private/a.png", path=str(tmp_path / "private/a.png"))
    with Collection.open(tmp_path / "day.db", create=True) as collection:
        collection.memes.add([Entry(result, result.path)])
        collection.database.uploads = tmp_path / "uploads"
        (shown,) = collection
        assert (shown.source, shown.path) == ("a.png", None)
        collection.memes.update({1: replace(shown, post="new")})
        collection.database.uploads = None
        assert list(collection) == [replace(result, post="new")]


def test_a_collection_s_file_is_opened_in_place_and_never_deleted(start_app, tmp_path):
    owner = start_app(shared=False)("owner")
    path = shutil.copy(ROOT / "tests/fixtures/collection-1/day.db", tmp_path)
    id_, again = (owner.post(c * 32, "new", name="Day", path=path).json()["id"] for c in "ab")
    assert id_ == again
    owner.post(id_, "decide", meme=5, decision="escalate")
    owner.post(id_, "change", do="delete")
    assert owner.state(owner.add([], path=path))["counts"]["escalate"] == 1


def test_blocking_reaches_later_analyses_and_an_undo_takes_only_its_own_entry(
    start_app, own_pipeline
):
    owner = start_app(shared=False)("owner")
    id_ = owner.add([("cat.jpg", CAT)])
    first = owner.post(id_, "decide", meme=1, decision="block", note="spam").json()["step"]
    second = owner.post(id_, "decide", meme=1, decision="block", seen=first).json()["step"]
    owner.post(id_, "undo", step=second).raise_for_status()
    assert [match.note for match in own_pipeline.analyze(CAT).blocklist] == ["spam"]
    owner.post(id_, "undo", step=first).raise_for_status()
    assert not own_pipeline.analyze(CAT).blocklist


def test_a_coder_with_an_account_sees_and_changes_only_their_own_answers(start_app):
    user = start_app(["maker", "coder"])
    maker, coder = user("maker"), user("coder")
    id_ = maker.add([("cat.jpg", CAT)])
    maker.post(id_, "change", do="share")
    assert coder.post(id_, "draw", size=50, verdicts=["hate"]).status_code == 403
    maker.post(id_, "draw", size=50, verdicts=["hate"]).raise_for_status()
    maker.post(id_, "coded", coder="", meme=1, answers={"hate": "yes"}).raise_for_status()
    shown = coder.post(id_, "study", part="coding", study={"coder": "maker", "place": 0})
    assert "Is it hateful?" in shown.text and 'aria-pressed="true"' not in shown.json()["html"]
    coder.post(id_, "coded", coder="maker", meme=1, answers={"hate": "no"}).raise_for_status()
    assert "Agreement" not in coder.post(id_, "study", part="validation").text
    assert coder.post(id_, "download", file="answers.csv").status_code == 403
    assert coder.post(id_, "forget-coder", name="maker").status_code == 403
    assert coder.client.put(f"/desk/{id_}/sheet?name=a.csv", content=b"").status_code == 403
    answers = maker.download(id_, "answers.csv").text
    assert "coder,no" in answers and "maker,yes" in answers
