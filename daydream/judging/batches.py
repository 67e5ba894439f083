"""Batches: many packets in one file for a coding agent, which answers them all in one file."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from daydream.judging.cache import ScoreCache
from daydream.support.digests import digest
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder

BATCH_KIND = "batch"
"""In the cache: a batch's judge and the ``Expectation`` of each of its items."""
_MAX_ITEMS, _MAX_CHARACTERS = 25, 24_000
"""An agent's tools show about this much of a file at once. A larger item gets a batch of its own."""

ANSWER_FILE = """\
# The answer file

A batch holds numbered `items`. Judge each on its own, and write one JSON file at the batch's `answerFile`:

{"batch": "the batch's id", "answers": {"1": ANSWER, "2": ANSWER}}

Then run `daydream judge store`, which keeps each valid answer and names the fault in every other."""


class Expectation(NamedTuple):
    """What is needed to check an answer and store it, whatever has become of its packet."""

    job: str
    facts: Any
    keys: list[str]
    """The cache entries that the answer fills."""


class Item(NamedTuple):
    content: dict[str, Any]
    expectation: Expectation


def write_batches(
    cache: ScoreCache, name: str, judge_model: str, instructions: str, items: Sequence[Item]
) -> list[dict[str, Any]]:
    """Replace the batches of the job ``name``, beside the cache. Returns what a manifest says of each."""
    folder = output_folder(cache.path.parent, "tmp/batches")
    answers = output_folder(cache.path.parent, "tmp/assessments")
    for earlier in folder.glob(f"{name}-{'?' * 8}.json"):
        earlier.unlink(missing_ok=True)
    if not items:
        return []
    told = write_atomic(folder / f"{name}.md", f"{instructions}\n\n{ANSWER_FILE}\n")
    entries = []
    for group in _groups(items):
        record = {"judge_model": judge_model, "expectations": [item.expectation for item in group]}
        batch = f"{name}-{digest(record)[:8]}"
        cache.put(BATCH_KIND, batch, json.dumps(record))
        answer_file = answers / f"{batch}.json"
        head = {"batch": batch, "instructions": str(told), "answerFile": str(answer_file)}
        lines = ",\n".join(f'"{number}":{_compact(item.content)}' for number, item in enumerate(group, 1))
        path = write_atomic(folder / f"{batch}.json", f'{_compact(head)[:-1]},"items":{{\n{lines}\n}}}}\n')
        entries.append(
            head | {"job": name, "packet": str(path), "items": len(group), "drafted": answer_file.exists()}
        )
    return entries


def expectations_of(cache: ScoreCache, batch: str) -> tuple[str, list[Expectation]] | None:
    """The model that a batch was prepared for, and what each of its answers must be."""
    if (text := cache.get(BATCH_KIND, batch)) is None:
        return None
    record = json.loads(text)
    return record["judge_model"], [Expectation(*each) for each in record["expectations"]]


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _groups(items: Sequence[Item]) -> Iterator[list[Item]]:
    group: list[Item] = []
    characters = 0
    for item in items:
        size = len(_compact(item.content))
        if group and (len(group) == _MAX_ITEMS or characters + size > _MAX_CHARACTERS):
            yield group
            group, characters = [], 0
        group.append(item)
        characters += size
    yield group
