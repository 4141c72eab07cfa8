import json
import shutil
import threading
from pathlib import Path

import pytest

from memeapp import Collection
from memeapp.collection.adding import Adding, Progress
from tests.samples import card

pytestmark = pytest.mark.usefixtures("quick")
ONLY = ("--only", "faces")


def export(folder, chat):
    """Every export has the same names for its files."""
    Path(folder, "photos").mkdir(parents=True)
    for name in ("a.png", "avatar.png"):
        card(chat, (90, 40)).save(Path(folder, "photos", name))
    messages = [
        {"id": 1, "type": "service", "photo": "photos/avatar.png"},
        {"id": 2, "date": "2024-03-05T13:00:00", "photo": "photos/a.png", "text": f"in {chat}"},
    ]
    Path(folder, "result.json").write_text(json.dumps({"name": chat, "messages": messages}))


def chats(path):
    with Collection.open(path) as collection:
        return [(each.metadata or {}).get("chat") for each in collection]


@pytest.mark.parametrize("given", ["all/one", "all/one/result.json", "all/one/*", "all", "one.zip"])
@pytest.mark.parametrize("output", ["out.csv", "out.db"])
def test_an_export_comes_with_its_posts_and_without_its_avatars(cli, given, output):
    export("all/one", "News")
    shutil.make_archive("one", "zip", "all")
    for done in ("1 of 1 memes", "1 already done"):
        status, _, told = cli("analyze", given, *ONLY, "-o", output)
        assert status == 0 and done in told and "Skipped" not in told, told
    assert chats(output) == ["News"]


def test_several_exports_and_a_table_of_one_s_own_are_all_joined(cli):
    export("all/one", "News"), export("all/two", "Cats")
    Path("mine.csv").write_text("file,wave\ntwo/photos/a.png,2\n")
    printed = cli("analyze", "all", *ONLY, "--metadata", "mine.csv", "--format", "jsonl")[1]
    found = [json.loads(line)["metadata"] for line in printed.splitlines()]
    assert [(each["chat"], each.get("wave")) for each in found] == [("News", None), ("Cats", 2)]


@pytest.mark.parametrize("table", ["one", "one/result.json"])
def test_an_export_that_is_also_named_as_the_table_is_read_once(cli, table):
    export("one", "News")
    status, _, told = cli("analyze", "one", *ONLY, "--metadata", table, "-o", "out.db")
    assert status == 0 and told.count("joined to 1 of 1") == 1 and "Skipped" not in told


@pytest.mark.parametrize("content", ['{"accuracy": 1}', '{"messages": [', '{"messages": []}'])
def test_another_result_json_is_skipped_like_any_file(cli, content):
    export("one", "News")
    Path("one/result.json").write_text(content)
    status, _, told = cli("analyze", "one", *ONLY, "-o", "out.db")
    assert status == 0 and "not a picture: one/result.json" in told
    assert chats("out.db") == [None, None]


def test_a_small_archive_cannot_fill_the_memory_with_its_json(cli):
    export("one", "News")
    with Path("one/result.json").open("a") as file:
        file.write(" " * 5_000_000)
    shutil.make_archive("one", "zip", "one")
    assert "not a picture: one.zip/result.json" in cli("analyze", "one.zip", *ONLY)[2]


@pytest.mark.parametrize("given", [("one", None), ("upload.zip", "Chat.zip")])
def test_the_app_takes_an_export_s_folder_or_archive(pipeline, given):
    export("one", "News")
    shutil.make_archive("upload", "zip", "one")
    with Collection.open("app.db", create=True) as collection:
        adding = Adding(collection, pipeline.using(only="faces"), Progress(), trusted=True)
        told = " ".join(adding.run([given], threading.Semaphore()))
    assert f"{given[1] or given[0]}/result.json: joined to 1 of 1" in told
    assert "Skipped" not in told and chats("app.db") == ["News"]
