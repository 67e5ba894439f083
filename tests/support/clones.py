"""A git clone whose commits a test writes, and a small history with known bugs."""

import os
import subprocess
from pathlib import Path

DAY = 86_400


class Clone:
    def __init__(self, folder):
        self.folder, self.time = Path(folder), 1_700_000_000
        self.folder.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *words):
        dates = {f"GIT_{role}_DATE": f"{self.time} +0000" for role in ("AUTHOR", "COMMITTER")}
        done = subprocess.run(
            ["git", *map(str, words)],
            cwd=self.folder,
            env=os.environ | dates,
            check=True,
            capture_output=True,
        )
        return done.stdout.decode().strip()

    def commit(self, message, files):
        """A file's value is its text, or a pair of an old and a new passage."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, tuple):
                old, new = (passage.encode() for passage in content)
                assert path.read_bytes().count(old) == 1
                path.write_bytes(path.read_bytes().replace(old, new))
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.time += DAY
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)
        return self.git("rev-parse", "HEAD")

    def state(self):
        """Every file's content and date, those in .git too."""
        files = [path for path in self.folder.rglob("*") if path.is_file()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def module(name):
    """Twenty lines. The bug, ``<=`` for ``<``, is on line 10."""
    lines = [f"    {name}_{number} = step({number})\n" for number in range(1, 20)]
    lines[8] = f"    while {name}_index <= len(rows): advance()\n"
    return f"def {name}(rows):\n" + "".join(lines)


def with_bugs(folder, count):
    """``count`` modules that are each added with a bug, and then fixed by a commit that names the culprit."""
    clone = Clone(folder)
    clone.commit("Start", {"README.md": "Shop\n"})
    for number in range(count):
        name = f"part{number}"
        culprit = clone.commit(f"Add {name}", {f"{name}.py": module(name)})
        clone.commit(f"Fix the overrun in {name}\n\nFixes: {culprit[:12]}", {f"{name}.py": ("<=", "<")})
    return clone
