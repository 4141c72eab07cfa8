from memeapp.papers import SYSTEMS
from memeapp.store.store import recipe
from tests.samples import ROOT
from trainers.papers.study import comparison_page


def test_the_page_is_what_compare_writes_and_opens_with_a_row_a_paper():
    page = (ROOT / "docs/comparison.md").read_text("utf-8")
    assert page == comparison_page()
    _, _, *rows = page.split("\n\n")[1].splitlines()
    assert [row.split()[1] for row in rows] == sorted(SYSTEMS)


def test_a_shipped_method_needs_only_what_can_be_pulled_and_neither_default_encoder():
    for name in SYSTEMS:
        required = recipe(name).manifest.required
        assert not required.keys() & {"vision", "language", "heads"}
        assert [each for each in required.values() if recipe(*each) is None] == []
