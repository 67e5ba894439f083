"""Check the files that a coding agent wrote, and keep their valid answers in the score cache."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import jsonschema

from daydream.errors import DaydreamError
from daydream.judging import matching, questions
from daydream.judging.batches import Expectation, expectations_of
from daydream.judging.cache import ScoreCache
from daydream.judging.model import assessment_schema, budget, pair_question
from daydream.judging.model.answer_checks import Json, expect_keys
from daydream.judging.model.asking import Invalid, unique_keys
from daydream.judging.model.assessment_schema import ENVELOPE
from daydream.judging.resolve import AGENTS_KIND
from daydream.support.digests import digest
from daydream.support.files import MAX_FILE_BYTES, read_text
from daydream.support.paths import output_folder

SCHEMA_VERSION = 1
PREPARED_KIND = "prepared"
"""In the cache: the ``Expectation`` of a packet of one run."""
CACHE_KINDS = {"assess": assessment_schema.KIND, "match": matching.KIND, questions.JOB: questions.KIND}
_MAX_ANSWER_BYTES = 4 * 1024 * 1024


class _Checked(NamedTuple):
    """What a file holds: cache entries for its valid answers, and the fault in each of the others."""

    judge_model: str
    kind: str
    entries: dict[str, str]
    faults: list[str]


def envelope_key(value: Json) -> str:
    return digest([value.get(name) for name in ENVELOPE if name != "schemaVersion"])


def store(files: list[Path], output_dir: str | Path | None) -> Json:
    """Keep each valid answer: in these files, or with none, in all of ``tmp/assessments``.

    Returns the files ``stored``, a sentence for each ``rejected``, and the count still ``pending``.
    """
    folder = output_folder(output_dir, "tmp")
    if not (files := files or sorted((folder / "assessments").glob("*.json"))):
        raise DaydreamError(
            f"{folder / 'assessments'} holds no assessment; run `daydream judge prepare`, "
            "and write one for each packet."
        )
    stored, rejected = [], []
    with ScoreCache(output_dir) as cache:
        for path in files:
            try:
                checked = _check(cache, _read(path))
            except Invalid as error:
                rejected.append(f"{path} was not stored: {error}; mend it and store it again.")
                continue
            except DaydreamError as error:
                rejected.append(str(error))
                continue
            if checked.entries:
                cache.put_many(checked.kind, checked.entries.items())
                cache.put(AGENTS_KIND, checked.judge_model, "")
            rejected += [f"{path}: {fault}; mend it and store the file again." for fault in checked.faults]
            if not checked.faults:
                stored.append(str(path))
        return {"stored": stored, "rejected": rejected, "pending": _still_pending(cache, folder)}


def drafts(cache: ScoreCache, folder: Path) -> dict[str, str | None]:
    """The answers that are not stored yet, and the packet that each is for. Stored ones are cleared away."""
    left: dict[str, str | None] = {}
    for path in sorted(folder.glob("*.json")):
        left[path.name] = None
        try:
            left[path.name] = envelope_key(value := _read(path))
            checked = _check(cache, value)
        except (DaydreamError, Invalid):
            continue
        if not checked.faults and cache.get_many(checked.kind, checked.entries) == checked.entries:
            path.unlink()
            del left[path.name]
    return left


def _read(path: Path, limit: int = _MAX_ANSWER_BYTES) -> Json:
    text = read_text(path, limit)
    try:
        value = json.loads(text, object_pairs_hook=unique_keys)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"it is not valid JSON ({error})") from error
    if not isinstance(value, dict):
        raise Invalid("it must hold one JSON object")
    return value


def _check(cache: ScoreCache, value: Json) -> _Checked:
    if "batch" in value or "answers" in value:
        return _check_batch(cache, value)
    if missing := [name for name in ENVELOPE if name not in value]:
        raise Invalid(f"it lacks {', '.join(missing)}, to be copied from its packet")
    if value["schemaVersion"] != SCHEMA_VERSION:
        raise Invalid(f"its schemaVersion is not {SCHEMA_VERSION}, the one that this Daydream reads")
    if (prepared := cache.get(PREPARED_KIND, envelope_key(value))) is None:
        raise Invalid(
            "no packet was prepared here with its runId, inputDigest, evaluatorVersion and judgeModel"
        )
    expected = Expectation(*json.loads(prepared))
    return _Checked(value["judgeModel"], CACHE_KINDS[expected.job], _entries(expected, value), [])


def _check_batch(cache: ScoreCache, value: Json) -> _Checked:
    expect_keys(value, "the file", ("batch", "answers"))
    if (prepared := expectations_of(cache, str(value["batch"]))) is None:
        raise Invalid("no batch with its id was prepared here")
    judge_model, expectations = prepared
    by_number = {str(number): expected for number, expected in enumerate(expectations, 1)}
    expect_keys(value["answers"], "answers", (), by_number)
    entries: dict[str, str] = {}
    faults = []
    for number, answer in value["answers"].items():
        try:
            entries |= _entries(by_number[number], answer)
        except Invalid as error:
            faults.append(f"answer {number} was not stored: {error}")
    if unanswered := [number for number in by_number if number not in value["answers"]]:
        faults.append(f"there is no answer to item {', '.join(unanswered)}")
    return _Checked(judge_model, CACHE_KINDS[expectations[0].job], entries, faults)


def _entries(expected: Expectation, value: Any) -> dict[str, str]:
    """The cache entries of a valid answer."""
    if expected.job == "assess":
        return {expected.keys[0]: budget.entry(assessment_schema.check(expected.facts, value))}
    if expected.job == questions.JOB:
        validator = jsonschema.Draft202012Validator(expected.facts)
        if fault := jsonschema.exceptions.best_match(validator.iter_errors(value)):
            raise Invalid(f"{fault.json_path}: {fault.message[:300]}")
        return {expected.keys[0]: budget.entry(questions.cleaned(value))}
    # Findings with the same text share a key, and a match that is listed for either holds for both.
    verdicts = zip(expected.keys, _verdicts(expected.facts, value), strict=True)
    return {
        key: budget.entry(verdict) for key, verdict in sorted(verdicts, key=lambda each: each[1]["match"])
    }


def _verdicts(asked: list[list[str]], value: Any) -> list[Json]:
    expect_keys(value, "the answer", ("matches",), ENVELOPE)
    if not isinstance(value["matches"], list):
        raise Invalid("matches must be a list")
    verdicts = {tuple(pair): {"match": False, "confidence": 1, "reasoning": ""} for pair in asked}
    for index, entry in enumerate(value["matches"]):
        expect_keys(entry, f"matches[{index}]", ("findingId", "goldId", "confidence", "reasoning"))
        if (pair := (str(entry["findingId"]), str(entry["goldId"]))) not in verdicts:
            raise Invalid(f"matches[{index}] names a finding or a gold entry that is not in the packet")
        verdict = {"match": True, "confidence": entry["confidence"], "reasoning": entry["reasoning"]}
        verdicts[pair] = pair_question.check_verdict(verdict)
    return [*verdicts.values()]


def _still_pending(cache: ScoreCache, folder: Path) -> int | None:
    """How many prepared items have no stored answer; None if none are known. Finished batches are removed."""
    waiting: list[Expectation] = []
    for path in (batches := [*(folder / "batches").glob("*.json")]):
        _, expectations = expectations_of(cache, path.stem) or (None, [])
        if left := _unanswered(cache, expectations):
            waiting += left
        elif expectations:
            path.unlink(missing_ok=True)
    if batches:
        return len(waiting)
    # A folder that was prepared without batches lists its packets only in the manifest.
    try:
        listed = [entry["key"] for entry in _read(folder / "manifest.json", MAX_FILE_BYTES)["pendingRuns"]]
    except (DaydreamError, ValueError, KeyError, TypeError):
        return None
    prepared = cache.get_many(PREPARED_KIND, listed).values()
    return len(_unanswered(cache, [Expectation(*json.loads(text)) for text in prepared]))


def _unanswered(cache: ScoreCache, expectations: list[Expectation]) -> list[Expectation]:
    return [
        expected
        for expected in expectations
        if len(cache.get_many(CACHE_KINDS[expected.job], expected.keys)) < len(set(expected.keys))
    ]
