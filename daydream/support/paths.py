"""Where Daydream's own files are, and where its output goes."""

import os
from pathlib import Path

from daydream.errors import DaydreamError
from daydream.support.files import encodable, write_atomic

OUTPUT_NAME = "benchmark-report"
PACKAGE = Path(__file__).resolve().parents[1]


def bundled(name: str) -> Path:
    """``notebooks``, ``report_templates`` or ``data/sample``: in the wheel, or in the checkout."""
    installed = PACKAGE / "_bundled" / name
    return installed if installed.exists() else PACKAGE.parent / name


def output_folder(output_dir: str | Path | None, part: str = "") -> Path:
    """Make the output folder, or ``part`` inside it: private to its owner and ignored by git."""
    root = Path(output_dir or os.environ.get("DAYDREAM_OUTPUT_DIR") or OUTPUT_NAME).expanduser()
    if (whole := str(root.absolute())) != encodable(whole):
        raise DaydreamError(f"The path {encodable(whole)} is not UTF-8; choose another folder with --out.")
    try:
        if not root.is_dir() or not any(root.iterdir()):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            root.chmod(0o700)
            write_atomic(root / ".gitignore", "*\n")
        folder = root / part
        if not folder.is_dir():
            # The root may be a folder of the user's own, whose other files git must still see.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            rules = root / ".gitignore"
            if not rules.is_file() or rules.read_bytes() != b"*\n":
                write_atomic(folder / ".gitignore", "*\n")
    except OSError as error:
        raise DaydreamError(
            f"Cannot write to {root}: {error.strerror or error}; choose another folder with --out."
        ) from error
    return folder


def bundled_notebooks() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled("notebooks").glob("*.ipynb"))}
