"""A finding's text as several sets of terms."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

from daydream.judging.offline.matcher.lexicon import COMMON_WORDS, STOP_WORDS, concept_phrases

MAX_WORDS = 100
"""Only the opening is read: it states the defect, and what follows is mostly the fix."""
_MAX_CHARACTERS = 20_000
_OPENING_STEMS, _NEARBY = 8, 3

_STOP = frozenset(STOP_WORDS.split())
_WORD = re.compile(r"\w{1,80}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]+")
_HAN_OR_KATAKANA = re.compile(r"[\u3400-\u9fff]+|[\u30a1-\u30fa\u30fc]+")
_CODE = re.compile(r"""\b(\w++)\(|\b(\w\w++)\.(\w\w+)|`([^`]{1,60})`|(?<!\w)['"]([^'"]{1,40})['"]""")
_DECORATION = re.compile(
    r"```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|<details\b.*?(?:</details>|\Z)|!\[[^\]\n]{0,200}\]|\]\([^)\s]{0,500}\)"
    r"|</?(?:a|b|br|code|div|img|p|picture|source|strong|sub|sup)\b[^<>]{0,500}>",
    re.DOTALL,
)


class Terms(NamedTuple):
    names: frozenset[str]
    """Identifiers, whole, in whatever case style they were written."""
    prose: frozenset[str]
    """Stems of the words that are not code."""
    concepts: frozenset[str]
    meanings: frozenset[str]
    """The concepts, and every other stem, with identifiers split into their words."""
    fragments: frozenset[str]
    """Runs of four characters."""
    neighbours: frozenset[str]
    """Stems that stand close together, in either order."""
    stems: frozenset[str]
    opening: frozenset[str]
    words: dict[str, str]
    """Every word, folded like ``names``, and how it was written."""


@cache
def _stemmer() -> Callable[[str], str]:
    from snowballstemmer import stemmer

    return lru_cache(maxsize=100_000)(stemmer("english").stemWord)


@cache
def common_stems() -> frozenset[str]:
    return frozenset(map(_stemmer(), COMMON_WORDS.split()))


@cache
def _concepts() -> dict[tuple[str, ...], list[str]]:
    concepts: dict[tuple[str, ...], list[str]] = {}
    for name, phrases in concept_phrases().items():
        for phrase in phrases:
            concepts.setdefault(tuple(map(_stemmer(), phrase.split())), []).append(f"#{name}")
    return concepts


@cache
def _concept_starts() -> frozenset[str]:
    return frozenset(phrase[0] for phrase in _concepts())


def statement(defect: dict[str, Any]) -> str:
    """The opening of the title and body, without code blocks, folded details, images and link targets."""
    return _statement((defect["title"] or "").strip(), (defect["body"] or "")[:_MAX_CHARACTERS])


@lru_cache(maxsize=1024)
def _statement(title: str, body: str) -> str:
    title = "" if title.rstrip(".…") in body else title[:_MAX_CHARACTERS]
    text = f"{title}\n{_DECORATION.sub(' ', body)}".strip() or body
    if not text.isascii():
        text = _UNSPACED.sub(_spaced, unicodedata.normalize("NFKC", text))
    return " ".join(word[:200] for word in text.split(maxsplit=MAX_WORDS)[:MAX_WORDS])


def _spaced(run: re.Match[str]) -> str:
    """Chinese and Japanese as words with blanks between them.

    Most words in Han characters have two, so every two neighbours stand for a word, as in search engines.
    Katakana spell whole loanwords. Hiragana are mostly endings and particles, and only part words.
    """
    words = []
    for piece in _HAN_OR_KATAKANA.findall(run[0]):
        is_han = piece[0] >= "\u3400"
        words += [piece[at : at + 2] for at in range(max(len(piece) - 1, 1))] if is_han else [piece]
    return f" {' '.join(words) or run[0]} "


def _folded(word: str) -> str:
    return word.casefold().replace("_", "")


class _Word(NamedTuple):
    folded: str
    is_name: bool
    stems: list[str]
    content: list[str]
    """The stems of its parts that are no stop words."""
    prose: str | None
    fragments: frozenset[str]


@lru_cache(maxsize=50_000)
def _word(word: str) -> _Word:
    stem, lower = _stemmer(), word.casefold()
    parts = [part.casefold() for part in _PART.findall(word)]
    is_telling = lower not in _STOP
    return _Word(
        folded=_folded(word),
        is_name=len(parts) > 1 or "_" in word,
        stems=[stem(part) for part in parts],
        content=[stem(part) for part in parts if part not in _STOP and (len(part) > 1 or part.isdigit())],
        prose=stem(lower) if is_telling and len(lower) > 1 else None,
        fragments=frozenset(f" {lower} "[at : at + 4] for at in range(max(1, len(lower) - 1)) if is_telling),
    )


@lru_cache(maxsize=1024)
def terms(text: str) -> Terms:
    known, starts = _concepts(), _concept_starts()
    written = _WORD.findall(text)
    words = [*map(_word, written)]
    stems = tuple([stem for word in words for stem in word.stems])
    content = [stem for word in words for stem in word.content]
    code = " ".join(chain.from_iterable(_CODE.findall(text)))
    names = {word.folded for word in words if word.is_name} | set(map(_folded, _WORD.findall(code)))
    concepts = frozenset(
        concept
        for start in [start for start, stem in enumerate(stems) if stem in starts]
        for length in (1, 2, 3)
        for concept in known.get(stems[start : start + length], ())
    )
    nearby = chain.from_iterable(zip(content, content[gap:], strict=False) for gap in range(1, _NEARBY + 1))
    return Terms(
        names=frozenset(names - {""}),
        prose=frozenset([word.prose for word in words if word.prose and word.folded not in names]),
        concepts=concepts,
        meanings=concepts | {each for each in content if (each,) not in known},
        fragments=frozenset().union(*[word.fragments for word in words]),
        neighbours=frozenset(
            [f"{one} {two}" if one < two else f"{two} {one}" for one, two in nearby if one != two]
        ),
        stems=frozenset(content),
        opening=frozenset(content[:_OPENING_STEMS]),
        words={word.folded: spelling for word, spelling in zip(words, written, strict=True)},
    )
