"""Apply saved rules to a trial's findings, as a bot would before it posts them, and score what is left."""

from daydream.analysis.advice import filtering
from daydream.analysis.advice.rules import Rule
from daydream.evidence.readers.workspace.results import Attempt, Reward
from daydream.evidence.readers.workspace.shapes import Case
from daydream.execution.benchmark import reward


def hold_back(rule: Rule, attempt: Attempt, case: Case) -> None:
    if attempt.account.prompt:
        attempt.account.prompt += f"+{rule.label}"
    if not attempt.findings:
        return
    judged = list(zip(attempt.findings, filtering.reasons(rule, attempt.findings), strict=True))
    attempt.held_back = [finding | {"why": why} for finding, why in judged if why]
    attempt.findings = [finding for finding, why in judged if not why]
    kept = {finding["candidate_id"] for finding in attempt.findings}
    attempt.verdicts = [verdict for verdict in attempt.verdicts if verdict["candidate_id"] in kept]
    if attempt.reward:
        counts, _ = reward.score(
            attempt.findings, case.gold(), attempt.verdicts, complete=case.curation.complete
        )
        attempt.reward = Reward.model_validate(counts)
