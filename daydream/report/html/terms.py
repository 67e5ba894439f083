"""The report's terms of art, each explained under the block where a reader first meets it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from daydream.report.document import (
    Beside,
    Block,
    Bullets,
    Details,
    Figure,
    Grid,
    GroupMeans,
    Lanes,
    Note,
    Paragraph,
    RunList,
    Section,
    Table,
    Tiles,
    Verdict,
)

_TERMS = {
    # term: (how it is found in a text, what it means)
    "Gold": (r"gold(?:en)?", "the defects known to be in a change, against which its reviews are checked"),
    "Net recall": (r"net recall", "recall, less what as many comments scattered at random would hit"),
    "Recall": (r"recall", "the share of known defects that were found"),
    "Precision": (r"precision", "the share of findings that match a known defect"),
    "F1": (r"f1", "one score from 0 to 1, which is high only when most defects are found and little else"),
    "Settled": (r"settled", "acted on, dismissed or ignored, and so no longer waiting for an outcome"),
    "Like for like": (r"like for like", "allowing for differences in what was reviewed, such as its size"),
    "Era": (r"eras?", "a stretch of time with one prompt, model and release"),
    "Arm": (r"arms?", "one of the set-ups that are compared"),
    "pass@k": (r"pass@(?:k|\d+)", "the chance that at least one of k attempts passes"),
    "Kappa": (r"kappa", "agreement beyond chance, from 0 (none) to 1 (full)"),
    "Held-out": (r"held.out", "measured on pull requests that played no part in choosing it"),
    "Coverage": (r"coverage", "the share of changed files that the reviewer read"),
    "Grounding": (
        r"grounding|findings grounded",
        "the share of findings that cite only files that were read",
    ),
    "Noob friendliness": (r"noob friendliness", "whether a newcomer can understand the review"),
    "Unjargonity": (r"unjargonity", "whether its words are plain and precise"),
    "Targeting": (r"targeting", "whether its comments and suggestions point at the right lines"),
    "Assessment scope": (r"assessment scope", "whether its overview covers the whole change"),
    "Groundedness": (r"groundedness", "whether what the reviewer read supports its claims"),
}


@dataclass(frozen=True)
class Terms(Block):
    meanings: Sequence[tuple[str, str]]


def explained(sections: Sequence[Section]) -> list[Section]:
    known: set[str] = set()
    return [
        replace(section, blocks=[*_new([section.lead], known), *_explained(section.blocks, known)])
        for section in sections
    ]


def _explained(blocks: Sequence[Block], known: set[str]) -> Iterator[Block]:
    """What is folded may never be read, so a term that it explains is explained again further on."""
    for block in blocks:
        terms = _new(list(_texts(block)), known)
        if isinstance(block, Details):
            yield _unfolded(block, known)
        elif isinstance(block, Verdict) and block.workings:
            yield replace(block, workings=_unfolded(block.workings, known))
        else:
            yield block
        yield from terms


def _unfolded(details: Details, known: set[str]) -> Details:
    return replace(details, blocks=list(_explained(details.blocks, set(known))))


def _new(texts: Sequence[str | None], known: set[str]) -> list[Terms]:
    """The terms in these texts that are not yet ``known``, to which they are added."""
    text = "\n".join(filter(None, texts)).lower()
    found = {
        term: meaning
        for term, (pattern, meaning) in _TERMS.items()
        # Not inside a name such as gold-bot or src/arm.
        if term not in known and re.search(rf"(?<![\w/.-])(?:{pattern})(?![\w/-])", text)
    }
    known.update(found)
    return [Terms(list(found.items()))] if found else []


def _texts(block: Block) -> Iterator[str | None]:
    """The words that a block shows at once, apart from the contents of its cells."""
    match block:
        case Paragraph() | Note():
            yield block.text
        case Bullets():
            yield from block.items
        case Verdict():
            yield from (block.badge, block.headline, *(block.plain or block.sentences))
            yield from _texts(block.chart) if block.chart else ()
        case Tiles():
            yield from (text for tile in block.tiles for text in (tile.label, tile.detail))
        case Table():
            yield from (block.title, block.caption, *(column.label for column in block.columns))
        case Figure():
            yield from (block.title, block.caption)
            yield from map(str, block.spec.get("layout", {}).get("yaxis", {}).get("ticktext", ()))
        case Grid():
            yield from (block.title, block.caption)
        case Lanes() | GroupMeans():
            yield from (block.title, block.caption, *(lane.label for lane in block.lanes))
        case RunList():
            yield from (lane.label for lane in block.lanes)
        case Beside():
            yield from (text for inner in block.blocks for text in _texts(inner))
