"""What a run is likely to cost, in words, before it starts."""

from collections.abc import Sequence
from contextlib import suppress
from statistics import mean

from daydream.errors import DaydreamError
from daydream.evidence.pricing.price_list import price
from daydream.evidence.readers.workspace import results
from daydream.evidence.readers.workspace.results import Account
from daydream.evidence.readers.workspace.shapes import Case
from daydream.evidence.readers.workspace.store import Workspace
from daydream.execution.benchmark.objective import cost_of
from daydream.execution.benchmark.profile import BenchmarkProfile
from daydream.judging.model.client import JudgeEndpoint
from daydream.support.wording import formatted

USUAL_FINDINGS = 5
# These are guesses. They stand only until the workspace has reviews by the same model or command.
_REVIEW_INPUT_TOKENS, _TOKENS_PER_CHANGED_LINE, _REVIEW_OUTPUT_TOKENS = 60_000, 200, 5_000
_PAIR_INPUT_TOKENS, _PAIR_OUTPUT_TOKENS = 800, 400


def of_reviews(workspace: Workspace, profile: BenchmarkProfile, cases: Sequence[Case]) -> str:
    """The cost of one review of each of these cases."""
    backend, earlier = profile.backend, _earlier_reviews(workspace, profile)
    if costs := [cost for cost in map(cost_of, earlier) if cost is not None]:
        return f"about {formatted(mean(costs) * len(cases), 'usd')}, going by its earlier reviews"
    if backend.name != "pi":
        return "no known cost, unless the command calls a model"
    inputs = [
        _REVIEW_INPUT_TOKENS + _TOKENS_PER_CHANGED_LINE * (case.snapshot.lines_changed or 0) for case in cases
    ]
    return _priced([price(backend.model or "", tokens, _REVIEW_OUTPUT_TOKENS) for tokens in inputs])


def of_pairs(judge: JudgeEndpoint, calls: int) -> str:
    each = price(judge.model, _PAIR_INPUT_TOKENS, _PAIR_OUTPUT_TOKENS)
    return _priced([None if each is None else each * calls])


def of_matching(judge: JudgeEndpoint, gold_entries: int) -> str:
    """``gold_entries`` counts each entry once for every review that is matched with it."""
    calls = USUAL_FINDINGS * gold_entries
    return (
        f"{judge.model} at {judge.host}, about {calls:,} calls if a review has {USUAL_FINDINGS} findings; "
        f"{of_pairs(judge, calls)}"
    )


def _priced(costs: list[float | None]) -> str:
    if None in costs:
        return "the cost is unknown, as the model has no listed price"
    return f"roughly {formatted(sum(filter(None, costs)), 'usd')} at list price"


def _earlier_reviews(workspace: Workspace, profile: BenchmarkProfile) -> list[Account]:
    """Those of the newest run by the same command, or for Pi by the same model."""
    wanted = profile.reviewer_identity()
    same = ("reviewer_backend", "reviewer_model" if profile.backend.name == "pi" else "profile_digest")
    for run in reversed(results.ledger(workspace).runs):
        if all(getattr(run, name) == wanted[name] for name in same):
            with suppress(DaydreamError):
                attempts = results.load_results(workspace, run).attempts
                if accounts := [attempt.account for attempt in attempts if attempt.status == "complete"]:
                    return accounts
    return []
