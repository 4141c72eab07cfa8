"""`memeapp report`."""

from argparse import Namespace

from markupsafe import Markup

from memeapp import __version__, pages
from memeapp.batch.formats import read_results
from memeapp.batch.inputs import item_at
from memeapp.collection.findings import Findings
from memeapp.runtime.files import replacing
from memeapp.schema.errors import UsageError
from memeapp.store.store import Store

_TOPS = {
    "risk": "Highest risk",
    "misogyny_score": "Most likely misogynous",
    "offence_score": "Most likely offensive",
    "sentiment_negative": "Most negative",
    "sentiment_positive": "Most positive",
}
_EXAMPLES = 6


def run(options: Namespace) -> int:
    if (
        options.output.exists()
        and options.results.exists()
        and options.output.samefile(options.results)
    ):
        raise UsageError("The report would overwrite the results. Give -o another file.")
    findings = Findings(read_results(options.results), Store(offline=True).get("templates"))
    table = findings.table

    def picture_of(index: int) -> Markup | None:
        return None if options.no_pictures else pages.thumbnail(item_at(table.source[index]))

    tops = []
    for score, title in _TOPS.items():
        if score in findings.scores:
            best = (
                table.dropna(subset=score)
                .sort_values(score, ascending=False)
                .drop_duplicates("original")
            )
            tops.append(
                (title, score, pages.cards(findings, best.index[:_EXAMPLES].tolist(), picture_of))
            )
    groups = findings.groups(2 * _EXAMPLES)
    group_cards = pages.cards(findings, [group.key for group in groups], picture_of)
    runs = (
        table.loc[table.status == "ok", ["bundles", "options"]]
        .drop_duplicates()
        .to_numpy()
        .tolist()
    )
    page = pages.render(
        "collection",
        "report",
        options.results.name,
        findings,
        tops,
        groups,
        group_cards,
        runs,
        __version__,
        pages.STYLE,
    )
    with replacing(options.output) as scratch:
        scratch.write_text(page, encoding="utf-8")
    print(f"Wrote {options.output}")
    return 0
