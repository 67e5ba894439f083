"""The ledger of runs, and each run's results. Results outlive the compiled tasks and Harbor's job folders."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, ValidationError

from daydream.errors import DaydreamError, unknown_name
from daydream.evidence.readers.harbor import trial as harbor_trial
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.store import Workspace, read_stored
from daydream.evidence.readers.workspace.stored import Stored, Versioned
from daydream.support.files import MAX_FILE_BYTES
from daydream.support.redaction import redact_json

LEDGER = "runtime/harbor.json"
REPLAY = "runtime/replay.json"
REVIEW = "artifacts/logs/artifacts/review.json"
"""Where a trial's folder holds the review."""


class Identity(Stored):
    """What produced a run's numbers. It says nothing of the repository."""

    objective_schema_version: int = 1
    profile_schema_version: int = 1
    profile_name: str = ""
    profile_digest: str | None = None
    daydream_version: str | None = None
    daydream_wheel_sha256: str | None = None
    compiled_lock_sha256: str | None = None
    harbor_version: str | None = None
    reviewer_backend: str | None = None
    reviewer_model: str | None = None
    reviewer_base_url: str | None = None
    reviewer_effort: str | None = None
    judge_provider: str | None = None
    judge_model: str | None = None
    judge_host: str | None = None
    verifier_template_sha256: str | None = None
    threshold: float = 0.7
    attempts: int = 1


class Run(Identity):
    """A row of the ledger."""

    run_id: Annotated[str, Field(pattern=r"^\w[\w-]*$")]
    mode: Literal["oracle", "benchmark"]
    state: Literal["running", "complete", "cleanup_pending", "cleaned"] = "running"
    label: str | None = None
    isolated: bool = True
    started_at: str | None = None
    job_dir: str | None = None
    error: str | None = None
    plan_sha256: str | None = None
    """Equal for runs that would do the same work, one of which can therefore resume the other."""
    side_sha256: str | None = None
    """For a run that ``replay`` made: equal for runs of the same reviewer, whatever their cases."""
    input_files: dict[str, str] = Field(default_factory=dict)
    """The digest of each file that such a run's command names."""

    @property
    def shown_state(self) -> str:
        """The stored name for a run that an error ended is the original Daydream's, and explains nothing."""
        return "stopped" if self.state == "cleanup_pending" else self.state

    @property
    def job(self) -> str:
        return f"harbor/jobs/{self.run_id}"

    def identity(self) -> dict[str, Any]:
        return self.model_dump(include=set(Identity.model_fields))


class Ledger(Versioned):
    runs: list[Run] = Field(default_factory=list)


class Usage(Stored):
    input_tokens: NonNegativeInt | None = None
    cached_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cost_usd: Annotated[NonNegativeFloat, Field(allow_inf_nan=False)] | None = None


class Account(Stored):
    """What the reviewer said of its own work, in ``agent/account.json``."""

    error: str | None = None
    provider_failed: bool = False
    """The error came from the reviewer's model provider, and says nothing about the reviewer."""
    provider_status: int | None = None
    findings_off_the_diff: NonNegativeInt = 0
    """How many pointed at lines that the change left alone. ``--diff-only`` holds those back."""
    reviewer: str | None = None
    model: str | None = None
    prompt: str | None = None
    release: str | None = None
    started_at: str | None = None
    duration_s: float | None = None
    usage: Usage = Usage()


class Reward(Stored):
    reward: Annotated[float, Field(ge=0, le=1)]
    tp: NonNegativeInt
    fp: NonNegativeInt
    fn: NonNegativeInt
    gold_count: NonNegativeInt
    candidate_count: NonNegativeInt
    clean_task: NonNegativeInt
    clean_pass: NonNegativeInt
    chance_hits: NonNegativeFloat | None = None
    """On incomplete gold, what as many comments scattered over the changed lines would have hit."""


class Attempt(Stored):
    """One trial. ``failed`` is the reviewer's fault and has a reward; ``unscored`` is not, and has none."""

    trial: str
    case_id: str
    attempt: int = 1
    status: Literal["complete", "failed", "unscored"]
    error: str | None = None
    judge_failed: bool = False
    judge_refused: bool = False
    """The judge's provider turned the request down for a cause that holds for every trial."""
    account: Account = Account()
    findings: list[dict[str, Any]] | None = None
    held_back: list[dict[str, Any]] = Field(default_factory=list)
    """The findings that ``--rules`` took out, each with ``why``."""
    reward: Reward | None = None
    verdicts: list[dict[str, Any]] = Field(default_factory=list)
    """Those in which the judge saw a match, however unsure it was."""
    judge_usage: Usage = Usage()

    @property
    def is_retried(self) -> bool:
        """Whether resuming the run makes this trial again."""
        return self.account.provider_failed or self.judge_refused


class Results(Versioned):
    complete: bool = False
    planned: int
    gold: dict[str, list[dict[str, Any]]] = Field(default_factory=dict)
    """Each case's gold as it was when the run began."""
    incomplete: list[str] = Field(default_factory=list)
    """The cases whose gold listed only some of their defects."""
    attempts: list[Attempt] = Field(default_factory=list)


class ReplaySide(Stored):
    description: str
    run_ids: list[str]
    """As the ``runs`` table has them."""


class LastReplay(Versioned):
    """Which reviews the latest ``daydream replay`` compared, by ``baseline`` and ``candidate``."""

    sides: dict[str, ReplaySide] = Field(default_factory=dict)


def last_replay(workspace: Workspace) -> LastReplay:
    path = workspace.path(REPLAY)
    return read_stored(path, LastReplay) if path.exists() else LastReplay(schema_version=1)


def ledger(workspace: Workspace) -> Ledger:
    path = workspace.path(LEDGER)
    return read_stored(path, Ledger) if path.exists() else Ledger(schema_version=1)


def find_run(workspace: Workspace, run_id: str) -> Run:
    runs = {run.run_id: run for run in ledger(workspace).runs}
    if run_id not in runs:
        raise unknown_name("run", run_id, runs)
    return runs[run_id]


def save_run(workspace: Workspace, run: Run) -> None:
    with workspace.locked():
        book = ledger(workspace)
        book.runs = list({row.run_id: row for row in [*book.runs, run]}.values())
        workspace.write(LEDGER, book.model_dump_json(indent=2) + "\n")


def results_file(run: Run) -> str:
    return f"results/{run.run_id}.json"


def save_results(workspace: Workspace, run: Run, results: Results) -> None:
    workspace.write(results_file(run), results.model_dump_json(indent=1) + "\n")


def load_results(workspace: Workspace, run: Run) -> Results:
    """A run's results. For one made by the original Daydream they are read from its job folder."""
    path = workspace.path(results_file(run))
    if path.exists():
        return read_stored(path, Results)
    if not workspace.path(run.job).is_dir():
        raise DaydreamError(f"The results of run {run.run_id} are gone: there is no {path}; run it again.")
    attempts = read_job(workspace.path(run.job), [entry.case_id for entry in workspace.manifest().cases])
    return Results(
        schema_version=1, complete=run.state == "complete", planned=len(attempts), attempts=attempts
    )


def read_job(job: Path, case_ids: list[str], known: Collection[str] = ()) -> list[Attempt]:
    """The trials of a Harbor job that have ended, in that order, apart from the ``known`` ones."""
    cases = {defects.task_key(case_id): case_id for case_id in case_ids}
    trials = []
    for folder in harbor_trial.trial_folders(job):
        with suppress(OSError, ValueError):  # Harbor may be writing it; `planned` shows what never came
            trials.append(harbor_trial.read_trial(folder))
    attempts, counts = [], Counter[str]()
    for trial in sorted(trials, key=lambda trial: (trial.folder.name not in known, str(trial.finished_at))):
        case_id = cases.get(trial.task.rpartition("/")[2])
        if case_id and trial.finished_at and trial.exception != "CancelledError":
            counts[case_id] += 1
            if trial.folder.name in known:
                continue
            attempt = read_attempt(trial.folder, case_id, counts[case_id], trial.rewards, trial.error)
            attempt.account.started_at = (
                attempt.account.started_at or (trial.started_at or trial.finished_at).isoformat()
            )
            attempts.append(attempt)
    return attempts


def read_attempt(
    folder: Path, case_id: str, number: int, rewards: Any, error: str | None, most: int = defects.MAX_FINDINGS
) -> Attempt:
    """A trial's folder, with the rewards and the error that its supervisor recorded.

    A review of more than ``most`` findings is not valid.
    """
    attempt = Attempt(trial=folder.name, case_id=case_id, attempt=number, status="unscored")
    with suppress(DaydreamError, ValidationError):
        attempt.account = Account.model_validate(
            redact_json(defects.read_artifact(folder / "agent/account.json"))
        )
    fault, details = None, {}
    try:
        attempt.findings = redact_json(defects.read_review(folder / REVIEW, defects.task_key(case_id), most))
    except DaydreamError as invalid:
        fault = attempt.account.error or error or str(invalid)
    with suppress(DaydreamError, ValidationError):
        details = dict(defects.read_artifact(folder / "verifier/reward-details.json", MAX_FILE_BYTES))
        attempt.judge_usage = Usage.model_validate(details.get("usage") or {})
    with suppress(ValidationError):
        attempt.reward = Reward.model_validate(rewards)
    if fault and attempt.account.provider_failed:
        attempt.reward, attempt.error = None, fault
    elif attempt.reward:
        attempt.status, attempt.error = "failed" if fault else "complete", fault
        attempt.verdicts = [verdict for verdict in details.get("verdicts", ()) if verdict["match"]]
    else:
        attempt.judge_failed, attempt.judge_refused = (
            bool(details.get("errors")),
            bool(details.get("refused")),
        )
        attempt.error = f"The judge failed: {details['errors'][0]}" if attempt.judge_failed else error
    return attempt
