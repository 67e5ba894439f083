"""Where the real Pi is: DAYDREAM_TEST_PI, the folder that scripts/install-pi fills, or PATH."""

import os
import shutil
from pathlib import Path

from tests.support.needs import need

_INSTALLED = Path(__file__).resolve().parents[2] / ".tools" / "pi"


def pi_prefix():
    """The folder whose `bin/` holds `pi` (and, from scripts/install-pi, `node`, `rg` and `fd`)."""
    folder = Path(os.environ.get("DAYDREAM_TEST_PI") or _INSTALLED)
    if (folder / "bin" / "pi").exists():
        return folder
    found = shutil.which("pi")
    need(found, "run scripts/install-pi, or put Pi on PATH")
    return Path(found).parents[1]


def pi_environment(provider=None, model="scripted/reviewer"):
    """Variables that let `daydream review` find Pi and, if one is given, use a scripted provider."""
    variables = {"PATH": f"{pi_prefix() / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    if provider:
        variables |= {
            "DAYDREAM_REVIEW_BASE_URL": provider.url,
            "DAYDREAM_REVIEW_API_KEY": provider.key or "any-key",
            "DAYDREAM_REVIEW_MODEL": model,
        }
    return variables
