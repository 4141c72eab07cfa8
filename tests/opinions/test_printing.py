"""What has been printed while the large model has not yet answered."""

import io
import json
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp import Analyzer
from memeapp.batch.holding import Holding
from memeapp.batch.output import Output
from memeapp.batch.waiting import Waiting
from memeapp.cli import main
from memeapp.opinions.choosing import Budget, Chooser
from memeapp.opinions.large_model import AT_ONCE, LargeModel
from memeapp.opinions.question import Case
from memeapp.opinions.rounds import Round
from memeapp.verdicts.second_opinion import failure_of
from tests.collection.made_up import result as made_up
from tests.opinions.stand_in import MODEL, answer, words
from tests.samples import HATEFUL, card
from tests.ui.serving import until

ALL = ("--second-opinion-share", "100%")
HEADING = f"\n\nSecond opinions by {MODEL}, on memes above:\n"


@pytest.fixture
def memes(quick):
    Path("memes").mkdir()
    card("GOOD MORNING", (360, 80)).save("memes/a.png")
    card(HATEFUL.replace(" and", "\nand"), (600, 140)).save("memes/b.png")
    card("GOOD MORNING", (360, 80)).save("memes/c.png")


@pytest.fixture
def stalled(memes, server, monkeypatch):
    """Runs the command, with its output in out.txt. Answers come only after the block."""

    @contextmanager
    def run(*arguments):
        server.open.clear()
        with open("out.txt", "w") as out, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", out)
            with ThreadPoolExecutor() as pool:
                command = pool.submit(main, ["analyze", *arguments, *server.options])
                try:
                    yield
                finally:
                    server.open.set()
        assert command.result() in (0, 1)

    return run


def printed(name="out.txt"):
    return Path(name).read_text("utf-8")


def sources():
    return [json.loads(line)["source"] for line in printed().split("\n")[:-1]]


@pytest.mark.parametrize("name", ["out.txt", "table.txt"])
def test_a_table_has_all_its_rows_before_any_answer(stalled, server, name):
    server.reply = lambda _: answer(False, "=1+1 <b>fine</b>\x1b[2J")
    with stalled("memes", *(("-o", name) if name == "table.txt" else ())):
        until(lambda: server.requests)
        before = printed(name)
    rows = before.removesuffix(HEADING).splitlines()[1:]
    assert [row.split()[0] for row in rows] == [f"memes/{each}.png" for each in "abc"]
    risk = rows[1].split()[1]
    assert printed(name) == (
        f"{before}  memes/b.png (risk {risk}): cleared. =1+1 <b>fine</b>\\x1b[2J\n"
    )


def test_a_text_s_row_does_not_wait(stalled, server):
    server.reply = lambda _: answer(True, "A threat.")
    with stalled("--text", "good morning"):
        until(lambda: server.requests)
        assert printed().endswith(f"good morning{HEADING}")
    assert printed().endswith("): now flagged. A threat.\n")


def test_a_table_says_what_became_of_each_question(memes, cli, server, own_home, monkeypatch):
    monkeypatch.setattr("memeapp.cli.analyze.Analyzer", Analyzer)
    cli("blocklist", "add", "memes/b.png")
    server.reply = lambda request: answer() if "women" in words(request)["caption"] else "nonsense"
    section = cli("analyze", "memes", *server.options, *ALL)[1].partition(HEADING)[2]
    a, b, c = sorted(section.splitlines())
    assert f"No second opinion from {MODEL}" in a and "nonsense" in c
    assert "it would not flag this, but the blocklist does. It is harmless." in b


def test_for_a_program_only_the_row_that_is_asked_about_waits(stalled, server):
    with stalled("memes", "--format", "jsonl"):
        until(lambda: server.requests and len(sources()) == 2)
        assert sources() == ["memes/a.png", "memes/c.png"]
    assert sources()[2:] == ["memes/b.png"] and len(server.requests) == 1
    assert json.loads(printed().splitlines()[2])["second_opinion"]["overruled"]


def test_paths_on_stdin_are_asked_about_and_printed_before_it_ends(stalled, server, monkeypatch):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w", buffering=1) as paths:
        monkeypatch.setattr(sys, "stdin", stdin)
        with stalled("-", "--format", "jsonl"), paths:
            paths.write("memes/a.png\nmemes/b.png\nmemes/c.png\n")
            missing = (f"{number}.png\n" for number in range(10**6))  # they keep the stream going
            until(lambda: paths.write(next(missing)) and server.requests and sources()[2:])
            assert sources()[:2] == ["memes/a.png", "memes/c.png"]
            assert "memes/b.png" not in sources()
            server.open.set()
            until(lambda: "memes/b.png" in sources())
    assert sources().count("memes/b.png") == 1 == len(server.requests)


@pytest.fixture
def holding(server, tmp_path):
    """Of made-up results, by risk. It comes with the list of those that went out."""
    server.open.clear()

    def make(risks, budget):
        output, written = Output(), []
        output.write = written.append
        round_ = Round(LargeModel.given(tmp_path, MODEL, server.url, None), budget)
        to = Holding(output, round_, lambda own: Case(own, None), Waiting(io.BytesIO()), None)
        made.append(to)
        for number, risk in enumerate(risks):
            to.write(made_up(str(number), str(number), risk))
        return to, written

    made = []
    yield make
    for each in made:
        each.close(False)


def numbers(results):
    return sorted(int(each.source) for each in results)


def test_a_slow_answer_holds_back_no_other_and_the_neediest_is_asked_next(holding, server):
    to, written = holding([0.5] * AT_ONCE, Budget(1))
    until(lambda: len(server.requests) == AT_ONCE)
    to.write(made_up("10", "dull", 0.1)), to.write(made_up("11", "risky", 0.9))
    stuck = [words(each)["caption"] for each in server.requests[1:]]
    server.reply = lambda request: (
        words(request)["caption"] in stuck and until(lambda: len(written) >= 3),
        answer(),
    )[1]
    server.open.set()
    to.finish()
    assert [each.source for each in written[1:3]] == ["11", "10"]
    assert len(written) == AT_ONCE + 2 and all(each.second_opinion for each in written)


def test_on_ctrl_c_every_row_goes_out_once(holding, server):
    to, written = holding([0.9] * 9, Budget(1))
    until(lambda: len(server.requests) == AT_ONCE)
    assert not written
    to.close(False)
    assert numbers(written) == [*range(9)] and all(each.flagged for each in written)


def test_when_the_time_is_up_no_row_waits(holding):
    to, written = holding([0.9] * 9, Budget(1, seconds=0.2))
    until(lambda: len(written) == 9)
    to.write(made_up("9", "late", 0.9))
    until(lambda: len(written) == 10)
    assert numbers(written) == [*range(10)] and "time was up" in failure_of(written[0])


def test_once_the_server_keeps_failing_no_row_waits(holding, server):
    server.reply = lambda _: (404, {}, "{}")
    server.open.set()
    _, written = holding([0.9] * 30, Budget(1))
    until(lambda: len(written) == 30)
    assert numbers(written) == [*range(30)] and len(server.requests) <= 2 * AT_ONCE
    assert all(map(failure_of, written))


@given(st.lists(st.just(math.nan) | st.floats(-2, 1.15), max_size=30), st.floats(0, 1))
def test_a_stream_keeps_to_its_share(needs, share):
    budget, taken, seen = Budget(share), 0, 0
    endless, sized = Chooser(budget, None), Chooser(budget, len(needs))
    for need in needs:
        taken, seen = taken + endless.takes(need), seen + (not math.isnan(need))
        assert taken <= budget.count(seen) and (share < 1 or taken == seen)
    chosen = sum(map(sized.takes, needs))
    assert chosen <= budget.count(len(needs))
    assert seen < len(needs) or chosen == budget.count(seen)


def test_a_short_run_does_not_save_its_share_for_a_riskier_meme_that_may_never_come():
    needs = [0.01, 0.99, 0.004, 0.63, 0.03, 0.002]
    assert list(filter(Chooser(Budget(), len(needs)).takes, needs)) == [0.99, 0.63]


@pytest.mark.parametrize("total", [None, 1000])
@pytest.mark.parametrize("budget", [Budget(), Budget(seconds=60)])
def test_a_stream_s_choice_is_close_to_the_neediest(total, budget):
    needs = np.random.default_rng(0).beta(0.5, 2, 1000)
    taken = np.array(list(map(Chooser(budget, total).takes, needs.tolist())))
    assert taken.sum() <= 300 and taken[Budget().chosen(needs)].mean() > 0.9
