"""A finding's text as several sets of terms."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from daydream.judging.offline.matcher.lexicon import COMMON_WORDS, STOP_WORDS, concept_phrases

MAX_WORDS = 100
"""Only the opening is read: it states the defect, and what follows is mostly the fix."""
_MAX_CHARACTERS = 20_000
_OPENING_STEMS, _NEARBY = 8, 3

_STOP = frozenset(STOP_WORDS.split())
_WORD = re.compile(r"\w{1,80}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_CODE = re.compile(r"""(\w+)\(|(\w\w+)\.(\w\w+)|`([^`]{1,60})`|(?<!\w)['"]([^'"]{1,40})['"]""")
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


def statement(defect: dict[str, Any]) -> str:
    """The opening of the title and body, without code blocks, folded details, images and link targets."""
    title, body = (defect["title"] or "").strip(), (defect["body"] or "")[:_MAX_CHARACTERS]
    title = "" if title.rstrip(".…") in body else title[:_MAX_CHARACTERS]
    text = f"{title}\n{_DECORATION.sub(' ', body)}".strip() or body
    return " ".join(word[0] for word in islice(re.finditer(r"\S{1,200}", text), MAX_WORDS))


def _folded(word: str) -> str:
    return word.casefold().replace("_", "")


@lru_cache(maxsize=1024)
def terms(text: str) -> Terms:
    stem, known = _stemmer(), _concepts()
    words = [(word, _PART.findall(word)) for word in _WORD.findall(text)]
    parts = [part.casefold() for _, split in words for part in split]
    stems = [stem(part) for part in parts]
    content = [stem(part) for part in parts if part not in _STOP and (len(part) > 1 or part.isdigit())]
    code = " ".join(" ".join(groups) for groups in _CODE.findall(text))
    names = {_folded(word) for word, split in words if len(split) > 1 or "_" in word}
    names |= set(map(_folded, _WORD.findall(code)))
    telling = [word.casefold() for word, _ in words if word.casefold() not in _STOP]
    concepts = frozenset(
        concept
        for length in (1, 2, 3)
        for start in range(len(stems))
        for concept in known.get(tuple(stems[start : start + length]), ())
    )
    return Terms(
        names=frozenset(names - {""}),
        prose=frozenset(stem(word) for word in telling if len(word) > 1 and _folded(word) not in names),
        concepts=concepts,
        meanings=concepts | {each for each in content if (each,) not in known},
        fragments=frozenset(
            f" {word} "[start : start + 4] for word in telling for start in range(max(1, len(word) - 1))
        ),
        neighbours=frozenset(
            " ".join(sorted((first, second)))
            for index, first in enumerate(content, 1)
            for second in content[index : index + _NEARBY]
            if first != second
        ),
        stems=frozenset(content),
        opening=frozenset(content[:_OPENING_STEMS]),
        words={_folded(word): word for word, _ in words},
    )
