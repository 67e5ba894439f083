"""Small blocks as HTML, against the fragments in `snapshots/`. DAYDREAM_TEST_UPDATE=1 writes them again.

Run as a module, this prints the fragments, so that another version of Python can be held to them too.
"""

import json
import os
from pathlib import Path

import polars as pl

from daydream.report.document import Column, Details, Grid, Note, Section, Table, Tile, Tiles, Verdict
from daydream.report.html import markup, terms

SNAPSHOTS = Path(__file__).parent / "snapshots"
_BOARD = pl.DataFrame(
    {"name": ["<a> & b", None], "f1": [0.5, None], "low": [0.25, None], "high": [0.75, None]}
)
_CELLS = pl.DataFrame({"row": ["r", "r"], "column": ["a", "b"], "value": [1.0, None], "text": ["✓", None]})
BLOCKS = {
    "verdict": Verdict(
        "Better", "Prompt <v2> finds more (+12 points).", ["It costs +$0.02 (3 to 5) more."], "good", "3 Aug"
    ),
    "tiles": Tiles([Tile("Acted on", "40%", "4 of 10", "good")]),
    "table": Table(
        _BOARD,
        [Column("name", "Name"), Column("f1", "F1", "ratio", interval=("low", "high"), bar=True)],
        "Board",
    ),
    "grid": Grid(_CELLS, "Who found what"),
    "section": Section("key", "Title", [Details("More", [Note("1 < 2", "warning")])], "The lead."),
}


def fragments():
    macros = markup.templates().get_template("blocks.html").make_module({"page": None})
    rendered = {
        name: (macros.section if isinstance(block, Section) else macros.block)(block)
        for name, block in BLOCKS.items()
    }
    return {
        name: "".join(f"{line.strip()}\n" for line in html.splitlines() if line.strip())
        for name, html in rendered.items()
    }


def snapshots():
    return {path.stem: path.read_text(encoding="utf-8") for path in SNAPSHOTS.glob("*.html")}


def test_blocks_render_as_their_snapshots():
    if os.environ.get("DAYDREAM_TEST_UPDATE"):
        for name, html in fragments().items():
            (SNAPSHOTS / f"{name}.html").write_text(html, encoding="utf-8")
    assert fragments() == snapshots()


def test_a_term_is_explained_once_where_it_can_be_seen_and_also_where_it_is_folded():
    folded, shown, again = (
        Details("More", [Note("Recall fell.")]),
        Note("Recall rose."),
        Note("Recall, by gold-bot."),
    )
    first, second = terms.explained([Section("a", "A", [folded, shown]), Section("b", "B", [again])])
    explanation = terms.Terms([("Recall", "the share of known defects that were found")])
    assert list(first.blocks) == [Details("More", [*folded.blocks, explanation]), shown, explanation]
    assert list(second.blocks) == [again]


def test_a_verdicts_figures_are_set_back_with_real_tags_and_its_text_is_escaped():
    assert 'Prompt &lt;v2&gt; finds more <span class="aside">(+12 points)</span>.' in fragments()["verdict"]


if __name__ == "__main__":
    print(json.dumps(fragments()))
