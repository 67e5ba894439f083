"""What judges are called. Imports only the standard library.

A user asks for ``offline``, ``model``, ``cascade`` or ``agent``. In the tables the last three carry their
model, as in ``model:openai/gpt-5``, so that two models' scores are never pooled.
"""

import os
from collections.abc import Iterable

from daydream.evidence.vocabulary import OFFLINE

MODEL, CASCADE, AGENT = "model", "cascade", "agent"
KINDS = (OFFLINE, MODEL, CASCADE, AGENT)


def split(judge: str) -> tuple[str | None, str | None]:
    """A judge's kind and model. The kind is None for a judge that is not one of Daydream's."""
    kind, _, model = judge.partition(":")
    if kind not in KINDS or (kind == OFFLINE and judge != OFFLINE):
        return None, None
    return kind, model.strip() or None


def resolve(judge: str, present: Iterable[str]) -> str | None:
    """The name under which the judge that a user asked for is among ``present``, or None.

    A bare ``model`` or ``cascade`` is the configured model, or else the last one present. A cascade leaves
    the seven dimensions to the offline judge, so where there is no cascade it stands for ``offline``.
    """
    names = list(present)
    kind, model = split(judge)
    if judge in names:
        return judge
    if kind and not model:
        of_kind = [name for name in names if split(name)[0] == kind]
        configured = f"{kind}:{os.environ.get('DAYDREAM_JUDGE_MODEL', '').strip()}"
        if of_kind:
            return configured if configured in of_kind else of_kind[-1]
    return OFFLINE if kind == CASCADE and OFFLINE in names else None
