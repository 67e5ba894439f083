"""A task and an arm, as a manifest states them. Field names are OmniBench's, in camel case."""

import re
from collections.abc import Container
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from daydream.evidence.readers.omnibench.results import ANSWER_REQUEST
from daydream.support.digests import derive_id

MIN_RUNS = 3
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")
_VERIFIER_NAME = re.compile(r"(?i)(^|[/_.-])(tests?|specs?|verify|verifier|check)[/_.-]")
# Files that a test runner loads by itself, and through which a result could be forged.
_HOOKS = ("**/conftest.py", "**/sitecustomize.py", "**/pytest.ini", "**/__pycache__")
_RECIPES = {
    "make": ("Makefile", "GNUmakefile", "makefile"),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json", ".npmrc")),
}


def _text(value: str) -> str:
    if not value.strip():
        raise ValueError("must not be empty")
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError("must not hold a NUL or a broken character")
    return value


def _git_word(value: str) -> str:
    if value.strip().startswith("-"):
        raise ValueError("must not start with a dash")
    return value.strip()


def _inside(value: str) -> str:
    path = PurePosixPath(value.strip().replace("\\", "/"))
    if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
        raise ValueError("must be a path inside the repository")
    return str(path)


def _arm_name(value: str) -> str:
    if not _SAFE_NAME.fullmatch(value):
        raise ValueError("must be made of letters, digits, dots, dashes and underscores")
    return value


def _variables(values: dict[str, str]) -> dict[str, str]:
    if wrong := [name for name, value in values.items() if not name.isidentifier() or "\0" in value]:
        raise ValueError(f"cannot set the variable {wrong[0]!r}")
    return values


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number")
    return value


Text = Annotated[str, AfterValidator(_text)]
GitWord = Annotated[Text, AfterValidator(_git_word)]
Inside = Annotated[Text, AfterValidator(_inside)]
Label = Annotated[Text, AfterValidator(str.strip)]
Keyword = Annotated[Label, AfterValidator(str.lower)]
Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Setting = Literal["model", "reasoningEffort", "tools", "context", "timeoutMs"]


class Setup(BaseModel):
    """How an agent is run. A task states it for every arm, and an arm may state its own."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, coerce_numbers_to_str=True)

    agent_command: Text | None = None
    env: Annotated[dict[str, str], AfterValidator(_variables)] = {}
    preamble: Text | None = None
    model: Label | None = None
    reasoning_effort: Label | None = None
    tools: list[Label] | Label | None = None
    context: Label | None = None
    timeout_ms: Annotated[Whole, Field(ge=0, le=2**40)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {
            key: value
            for key, value in data.items()
            if value is not None and (not isinstance(value, str) or value.strip())
        }

    @property
    def timeout_s(self) -> float | None:
        return self.timeout_ms / 1000 if self.timeout_ms else None


class Arm(Setup):
    name: Annotated[str, AfterValidator(_arm_name)]


class Task(Setup):
    id: Label
    repo: GitWord
    commit: GitWord
    task: Text
    acceptance: Annotated[list[Text], Field(min_length=1)]
    runs: Annotated[Whole, Field(ge=MIN_RUNS, le=1000)]
    language: Keyword | None = None
    framework: Label | None = None
    difficulty: Keyword = "medium"
    hidden_tests: list[Inside] = []
    hidden_tests_dir: Label | None = None
    hidden_tests_commit: GitWord | None = None
    protected_files: list[Inside] | None = None
    setup_command: Text | None = None
    baseline_command: Text | None = None
    verify_command: Text | None = None
    image: Annotated[str, Field(pattern=r"^\S+$")] | None = None
    varies: list[Setting] = []
    arm_commands: dict[str, Text] = {}
    """The manifest's ``<arm>AgentCommand`` fields, by arm."""

    @property
    def folder_name(self) -> str:
        """The id where it is safe as a file name; otherwise a safe name that no other id shares."""
        if _SAFE_NAME.fullmatch(self.id):
            return self.id
        return "-".join([*re.findall(r"[A-Za-z0-9]+", self.id[:60]), derive_id(self.id)[:8]])

    def protected(self, committed: Container[str]) -> list[str]:
        """Visible files that are put back before verifying: by default, the verifier and its hooks.

        A script or Makefile that the commit lacks is left alone, since the set-up or the agent must make it.
        """
        if self.protected_files is not None:
            return self.protected_files
        words = [word.removeprefix("./") for word in re.findall(r"[\w./-]+", self.verify_command or "")]
        scripts = [word for word in words if word in committed and _VERIFIER_NAME.search(word)]
        recipes = [
            _RECIPES[word] for word in words if any(name in committed for name in _RECIPES.get(word, ()))
        ]
        shadows = [(f"{word}.py", f"{word}/__main__.py") for word in words if word in ("pytest", "unittest")]
        return [*scripts, *(name for names in (*recipes, *shadows) for name in names), *_HOOKS]

    def setup_for(self, arm: Arm, agent_command: str | None = None) -> Arm:
        """The arm's set-up on this task. ``agent_command`` overrides all others."""
        shared = {name: getattr(self, name) for name in Setup.model_fields if getattr(arm, name) is None}
        command = agent_command or self.arm_commands.get(arm.name) or arm.agent_command or self.agent_command
        return arm.model_copy(update=shared | {"env": self.env | arm.env, "agent_command": command})

    def prompt(self, preamble: str | None) -> str:
        criteria = "\n".join(f"- {line}" for line in self.acceptance)
        parts = [preamble, f"Task:\n{self.task}", f"Acceptance criteria:\n{criteria}", ANSWER_REQUEST]
        return "\n\n".join(filter(None, parts)) + "\n"
