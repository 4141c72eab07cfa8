import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from memeapp.cli.arguments import parser
from tests.samples import ROOT, card

PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(), re.S | re.M)


def having(*languages):
    """The blocks of research.md build on each other, and test_worked_example.py runs them."""
    pages = [p for p in PAGES if blocks(p, *languages) and p.name != "research.md"]
    return pytest.mark.parametrize("doc", pages, ids=lambda p: p.name)


@pytest.fixture
def place(own_home, doc, descriptions, folder, monkeypatch):
    """The files that the docs speak of."""
    if "shows" in "".join(blocks(doc, "sh", "python")):
        (own_home / "bundles/descriptions").symlink_to(descriptions)
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shutil.copy(folder / "cat.jpg", ".")
    things = "WORLD SHOES FRIEND CARS MOTHER PHONES DOCTOR GOLD TEACHER TICKETS".split()
    for index, thing in enumerate(things):
        card(f"{'BUY' if index % 2 else 'HELLO'} {thing}", (400, 100)).save(folder / f"{index}.png")
    Path("captions.csv").write_text("file,caption\ncat.jpg,hello\n")
    Path("labels.csv").write_text("file,spam\n" + "".join(f"{i}.png,{i % 2}\n" for i in range(10)))


@pytest.fixture
def addressed(request):
    """Points a block that calls the app at one that is running."""
    usual = "http://127.0.0.1:7860/"
    return lambda code: (
        code.replace(usual, request.getfixturevalue("url")) if usual in code else code
    )


@having("sh")
def test_the_commands_run(doc, addressed, place):
    assert subprocess.call(["sh", "-exc", addressed("".join(blocks(doc, "sh")))]) == 0


@having("python")
def test_the_snippets_run(doc, addressed, place, capsys):
    for code in blocks(doc, "python"):
        exec(addressed(code), {})
        assert capsys.readouterr().out


def test_the_commands_that_need_a_network_have_real_options():
    text = "".join(block for doc in PAGES for block in blocks(doc, "shell"))
    commands = re.findall(
        r"^(?:env/bin/)?memeapp (.*)", text.replace("python launcher.py", "memeapp app"), re.M
    )
    assert {parser().parse_args(shlex.split(line, comments=True)).command for line in commands} == {
        "app",
        "analyze",
        "bundles",
        "export",
        "adapt",
    }


@pytest.mark.parametrize("doc", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(doc):
    for file, heading in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", doc.read_text()):
        assert (doc.parent / file).exists()
        titles = re.findall("^#+ (.*)", (doc.parent / file).read_text(), re.M) if heading else [""]
        assert heading in [title.lower().replace(" ", "-") for title in titles]
