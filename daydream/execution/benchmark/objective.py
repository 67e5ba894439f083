"""A benchmark run's pooled counts, and those of a suite of runs, as JSON that names no repository."""

from collections.abc import Callable, Sequence
from typing import Any

from daydream.errors import DaydreamError
from daydream.evidence.pricing.price_list import price
from daydream.evidence.readers.workspace.results import Account, Attempt, Results, Reward, Run
from daydream.execution.benchmark.reward import rates_or_one, ratio_or_one
from daydream.support.dates import parse_time
from daydream.support.digests import ascii_digest
from daydream.support.wording import counted, formatted

Recorded = tuple[Run, Results]

_POOLED_NAMES = {
    **{f"micro_{name}": name for name in ("precision", "recall", "f1")},
    **{f"total_{name}": name for name in ("tp", "fp", "fn")},
    **{name: name for name in ("mean_task_score", "clean_accuracy", "task_count", "scored_task_count")},
    **{name: name for name in ("infra_error_task_count", "clean_task_count", "failed_review_count")},
}


def pooled(attempts: Sequence[Attempt], planned: int) -> dict[str, Any]:
    """Counts are summed over the scored trials and then divided. A trial that never came is unscored."""
    rewards = [attempt.reward for attempt in attempts if attempt.reward]

    def total(name: str) -> Any:
        return sum(getattr(reward, name) for reward in rewards)

    counts = {name: total(name) for name in ("tp", "fp", "fn")}
    unscored = max(planned, len(attempts)) - len(rewards)
    failed = sum(attempt.status == "failed" for attempt in attempts)
    return {
        **counts,
        **rates_or_one(**counts),
        **_on_incomplete_gold(rewards),
        "mean_task_score": ratio_or_one(total("reward"), len(rewards)),
        "clean_task_count": total("clean_task"),
        "clean_pass_count": total("clean_pass"),
        "clean_accuracy": ratio_or_one(total("clean_pass"), total("clean_task")),
        "task_count": len(rewards) + unscored,
        "scored_task_count": len(rewards),
        "candidate_count": total("candidate_count"),
        "gold_count": total("gold_count"),
        "infra_error_task_count": unscored,
        "verifier_error_task_count": sum(attempt.judge_failed for attempt in attempts),
        "malformed_task_count": 0,
        "failed_task_count": unscored,
        "failed_review_count": failed,
        "comparison_eligible": len(rewards) > failed and not unscored,
        **_spent(attempts, "tokens", _tokens),
        **_spent(attempts, "cost", cost_of),
    }


def _on_incomplete_gold(rewards: Sequence[Reward]) -> dict[str, float | None]:
    """Such trials give ``net_recall``. Precision and F1 come from the other trials, if there are any."""
    partial = [reward for reward in rewards if reward.chance_hits is not None]
    if not partial:
        return {}
    whole = [reward for reward in rewards if reward.chance_hits is None]
    rated = rates_or_one(*(sum(getattr(reward, name) for reward in whole) for name in ("tp", "fp", "fn")))
    beyond_chance = sum(reward.tp - (reward.chance_hits or 0) for reward in partial)
    known = sum(reward.gold_count for reward in partial)
    return {name: rated[name] if whole else None for name in ("precision", "f1")} | {
        "net_recall": beyond_chance / known if known else None
    }


def _tokens(account: Account) -> int | None:
    used = account.usage
    return (
        None
        if used.input_tokens is None or used.output_tokens is None
        else used.input_tokens + used.output_tokens
    )


def cost_of(account: Account) -> float | None:
    """What the provider billed, or else what the tokens cost at the model's price."""
    used = account.usage
    if (
        used.cost_usd is not None
        or not account.model
        or used.input_tokens is None
        or used.output_tokens is None
    ):
        return used.cost_usd
    return price(
        account.model,
        used.input_tokens,
        used.output_tokens,
        used.cached_tokens or 0,
        at=parse_time(account.started_at),
    )


def _spent(
    attempts: Sequence[Attempt], name: str, measure: Callable[[Account], float | None]
) -> dict[str, float]:
    """The reviewer's total. It is left out unless every review that was handed in has its figure."""
    figures = [(measure(attempt.account), attempt) for attempt in attempts]
    known = [figure for figure, _ in figures if figure is not None]
    lacking = any(figure is None and attempt.findings is not None for figure, attempt in figures)
    return {name: round(sum(known), 9)} if known and not lacking else {}


def _marked(run: Run) -> dict[str, bool]:
    return {} if run.isolated else {"isolated": False}


def objective(run: Run, results: Results) -> dict[str, Any]:
    if not results.complete:
        raise DaydreamError(
            f"Run {run.run_id} did not finish; give `run` the same options again to resume it."
        )
    return {
        "run_id": run.run_id,
        "mode": run.mode,
        "schema_version": 1,
        "identity": run.identity(),
        "objective": pooled(results.attempts, results.planned),
        **_marked(run),
    }


def aggregate(manifest: dict[str, Any], recorded: Sequence[Recorded]) -> dict[str, Any]:
    """Pool runs that differ only in their dataset, or refuse them all."""
    first = recorded[0][0]
    shared = first.identity() | {"mode": first.mode, "isolated": first.isolated}
    del shared["compiled_lock_sha256"]
    for run, results in recorded:
        if not objective(run, results)["objective"]["comparison_eligible"]:
            raise DaydreamError(
                f"Run {run.run_id} has unscored trials or no review that succeeded, so it cannot be pooled; "
                "run it again."
            )
        if different := [name for name, value in shared.items() if getattr(run, name) != value]:
            raise DaydreamError(
                f"Runs {first.run_id} and {run.run_id} differ in {', '.join(different)}; pool only runs of "
                "one reviewer, judge and release."
            )
    locks = sorted({run.compiled_lock_sha256 or "" for run, _ in recorded})
    identity = first.identity() | ({"compiled_lock_sha256": ascii_digest(locks)} if len(locks) > 1 else {})
    totals = pooled([attempt for _, results in recorded for attempt in results.attempts], 0)
    entries = sorted(manifest["entries"], key=lambda entry: (entry["workspace"], entry["run_id"]))
    return {
        "experiment_id": ascii_digest({"manifest": manifest | {"entries": entries}, "identity": identity}),
        "profile_digest": first.profile_digest,
        "identity": identity,
        "objective": {theirs: totals[ours] for theirs, ours in _POOLED_NAMES.items()}
        | {name: totals[name] for name in ("tokens", "cost", "net_recall") if name in totals},
        **_marked(first),
    }


def summary(*recorded: Results) -> str:
    """Pooled counts for people, with n/a where the JSON has 1.0 for nothing out of nothing."""
    attempts = [attempt for results in recorded for attempt in results.attempts]
    totals = pooled(attempts, sum(results.planned for results in recorded))
    tp, fp, fn, scored, trials = (
        totals[name] for name in ("tp", "fp", "fn", "scored_task_count", "task_count")
    )

    def share(part: int, whole: int) -> str:
        return f"{part / whole:.0%} ({part} of {whole})" if whole else "n/a"

    if "net_recall" in totals:
        net, findings = (
            formatted(totals["net_recall"], "percent"),
            counted(totals["candidate_count"], "finding"),
        )
        rated = f"recall {share(tp, tp + fn)} from {findings}, {net} net of chance"
    else:
        f1 = f"{totals['f1']:.2f}" if tp + fp + fn else "n/a"
        rated = f"precision {share(tp, tp + fp)}, recall {share(tp, tp + fn)}, F1 {f1}"
    failed = totals["failed_review_count"]
    failures = f" {counted(failed, 'review')} failed." if failed else ""
    held = sum(len(attempt.held_back) for attempt in attempts)
    held_back = f" {counted(held, 'finding')} held back." if held else ""
    return f"{scored} of {trials} trials scored: {rated}.{failures}{held_back}"
