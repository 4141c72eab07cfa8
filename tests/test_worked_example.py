"""docs/research.md, whose Python goes on from its commands."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from memeapp import Collection, __version__
from tests.samples import ROOT
from tests.shipping.test_docs import blocks


def test_the_worked_example_leads_from_posts_to_corrected_shares(tmp_path, monkeypatch, capsys):
    page = ROOT / "docs/research.md"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("examples").symlink_to(ROOT / "examples")
    subprocess.run(["sh", "-exc", "".join(blocks(page, "sh"))], check=True)
    exec("".join(blocks(page, "python")), {})
    assert 'line 122: no picture matches "deleted.png"' in capsys.readouterr().out
    with Collection.open("study.db") as study:
        table, (agreement,) = study.to_pandas(), study.sample.agreement().itertuples()
        shares = study.shares("sentiment=negative", by="channel").set_index("channel")
    assert len(table.merge(pd.read_csv("study/posts.csv"), on="file")) == 120
    assert (agreement.coders, agreement.coded_twice) == (2, 80) and 0.6 < agreement.alpha < 1
    assert shares.corrected_high["campus"] < shares.corrected_low["commuters"]
    report = Path("study.html").read_text()
    for words in ("by date (weeks)", "by channel", "80 of 120 memes (seed 1)", "bundles ocr "):
        assert words in report


def test_the_citation_is_of_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == __version__
