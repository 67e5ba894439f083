"""``daydream.assign``: the arm of a pull request in a live trial. Imports only the standard library."""

import math
from collections.abc import Mapping, Sequence
from hashlib import sha256

from daydream.errors import DaydreamError


def assign(
    case_id: str | int,
    arms: Sequence[str] | Mapping[str, float],
    shares: Sequence[float] | None = None,
    *,
    trial: str = "",
) -> str:
    """Give a pull request its arm in a live trial, so that a bot can run two prompts at once.

    The arm comes from a hash, so every push to a pull request gets the same one, on any machine and in any
    release, with nothing to store. Other arms give an unrelated draw. Raising one of two arms' share only
    moves pull requests into that arm.

    Args:
        case_id: What names the pull request, such as ``shop#12``.
        arms: The names of the arms, or each name with its share.
        shares: A share for each arm, in any unit: ``[90, 10]`` is the same as ``[0.9, 0.1]``. By default
            they are equal.
        trial: A name that gives the same arms a fresh draw.

    Returns:
        The name of one arm. Record it with the run, as its ``prompt``, ``model`` or ``release``.

    Example:
        >>> daydream.assign("shop#12", ["old", "new"])
        'old'
        >>> daydream.assign("shop#12", {"old": 0, "new": 100})
        'new'
    """
    weights = _weights(arms, shares)
    key = "" if case_id is None else str(case_id).strip()
    if not key:
        raise DaydreamError("The pull request has no name; give one such as shop#12.")
    names = sorted(weights, key=str)
    digest = sha256("\n".join([trial, *map(str, names), key]).encode(errors="backslashreplace")).digest()
    point = int.from_bytes(digest[:6], "big") / 2**48 * sum(weights.values())
    for name in names:
        point -= weights[name]
        if point < 0:
            return name
    return max(names, key=weights.__getitem__)


def _weights(arms: Sequence[str] | Mapping[str, float], shares: Sequence[float] | None) -> dict[str, float]:
    names = [arms] if isinstance(arms, str) else list(arms)
    if len(names) < 2 or len(set(names)) < len(names) or "" in names:
        raise DaydreamError(f"The arms are {names}; name at least two, and each only once.")
    if isinstance(arms, Mapping):
        if shares is not None:
            raise DaydreamError("The arms already have shares; leave out `shares`.")
        shares = list(arms.values())
    sizes = [1.0] * len(names) if shares is None else list(shares)
    if len(sizes) != len(names):
        raise DaydreamError(f"There are {len(names)} arms and {len(sizes)} shares; give one for each.")
    if not all(isinstance(size, int | float) and 0 <= size < math.inf for size in sizes) or not any(sizes):
        raise DaydreamError(f"The shares are {sizes}; give numbers of 0 or more, and not all 0.")
    return dict(zip(names, sizes, strict=True))
