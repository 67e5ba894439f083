"""``calibrate-judge``: how a model judge does on packaged pairs whose answers are model-written."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from daydream.errors import DaydreamError
from daydream.judging.model import pair_question
from daydream.judging.model.asking import ask, concurrently
from daydream.judging.model.client import Client

REPEATS = 3
MIN_BALANCED_ACCURACY = 0.9


def packaged_pairs() -> list[dict[str, Any]]:
    """Each has a ``kind``, the right ``match``, a ``gold`` entry and a ``finding``."""
    return list(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes()))


@dataclass(frozen=True)
class Calibration:
    balanced_accuracy: float
    """Over all the calls, of whether the pair would have counted."""
    wrong: list[str]
    """Pairs whose majority answer is not the expected one."""
    unsteady: list[str]
    """Pairs whose counting flipped more than once."""

    @property
    def passed(self) -> bool:
        return self.balanced_accuracy >= MIN_BALANCED_ACCURACY and not self.wrong and not self.unsteady


def grade(examples: Sequence[dict[str, Any]], verdicts: Sequence[Sequence[dict[str, Any]]]) -> Calibration:
    right: dict[bool, list[bool]] = {True: [], False: []}
    wrong, unsteady = [], []
    for example, answers in zip(examples, verdicts, strict=True):
        name, edges = f"{example['kind']}: {example['gold']['title']}", [*map(pair_question.is_edge, answers)]
        right[example["match"]] += [edge == example["match"] for edge in edges]
        if 2 * sum(answer["match"] == example["match"] for answer in answers) <= len(answers):
            wrong.append(name)
        if sum(before != after for before, after in pairwise(edges)) > 1:
            unsteady.append(name)
    return Calibration(sum(sum(hits) / len(hits) for hits in right.values()) / 2, wrong, unsteady)


def calibrate(client: Client) -> Calibration:
    examples, system = packaged_pairs(), pair_question.instructions()
    questions = [
        pair_question.question(
            system, pair_question.content(example["finding"]), pair_question.content(example["gold"])
        )
        for example in examples
    ]
    calls = [(index, repeat) for repeat in range(REPEATS) for index in range(len(examples))]
    verdicts: list[list[dict[str, Any]]] = [[] for _ in examples]
    outcomes = concurrently(
        lambda call: ask(client, questions[call[0]]), calls, lambda busy: busy < client.settings.concurrency
    )
    for (index, _), outcome in sorted(outcomes):
        if outcome.value is None:
            raise DaydreamError(f"The judge gave no verdict on a pair ({outcome.error}); try another model.")
        verdicts[index].append(outcome.value)
    return grade(examples, verdicts)
