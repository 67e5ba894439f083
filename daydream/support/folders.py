"""Listing many files quickly."""

import os


def files_below(folder: str, depth: int = 8) -> list[os.DirEntry[str]]:
    """The files below a folder, to a bounded depth. A folder that cannot be listed has none."""
    files, folders = [], [(folder, depth)]
    for path, levels in folders:
        try:
            with os.scandir(path) as listing:
                for entry in listing:
                    if not entry.is_dir():
                        files.append(entry)
                    elif levels:
                        folders.append((entry.path, levels - 1))
        except OSError:
            continue
    return files
