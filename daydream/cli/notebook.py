"""``daydream notebook``: copy one of the built-in notebooks, to edit."""

import argparse
import json
import shlex
from pathlib import Path

from daydream.errors import DaydreamError, unknown_name
from daydream.support.files import write_atomic
from daydream.support.paths import bundled_notebooks


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It never overwrites a file. With no NAME it lists the notebooks."
    parser.add_argument("name", nargs="?", metavar="NAME", help=", ".join(bundled_notebooks()))
    parser.add_argument("--out", metavar="PATH", help="the copy's file or folder (NAME.ipynb, here)")


def run(arguments: argparse.Namespace) -> int:
    notebooks = bundled_notebooks()
    if arguments.name is None:
        for name, path in notebooks.items():
            heading = json.loads(path.read_bytes())["cells"][0]["source"][0]
            print(f"{name:<11}{heading.strip('# ').strip()}")
        return 0
    name = arguments.name.removesuffix(".ipynb")
    if name not in notebooks:
        raise unknown_name("notebook", name, notebooks)
    target = Path(arguments.out or ".").expanduser()
    if target.suffix != ".ipynb" or target.is_dir():
        target /= notebooks[name].name
    if target.exists() or target.is_symlink():
        raise DaydreamError(f"{target} already exists and was left as it is; name another file with --out.")
    write_atomic(target, notebooks[name].read_bytes(), mode=0o644)
    copy = shlex.quote(str(target))
    print(f"Wrote {target}. Edit it, then run it with either of:")
    print(f"  daydream report SOURCE --notebook {copy}")
    print(f"  papermill {copy} executed.ipynb -p sources SOURCE")
    return 0
