"""Watching processes that a test had started."""

import subprocess
import time


def ends(pid, timeout=60):
    """Whether the process is gone, or soon is: a killed one lives until the kernel next schedules it."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        listing = subprocess.run(["ps", "-o", "stat=", "-p", str(int(pid))], capture_output=True, text=True)
        if listing.stdout.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False
