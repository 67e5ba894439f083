"""A stand-in for a coding agent, so that the example needs no model. Its skill and its usage are invented.

For each task it knows a hasty fix and a right one. A prompt that asks for care makes the right one likelier.
"""

import json
import os
import random
import sys
from pathlib import Path

# task: (file, the defect, a hasty fix, the right fix)
FIXES = {
    "slug": (
        "textkit.py",
        'return title.lower().replace(" ", "-")',
        'return title.lower().replace(",", "").replace(" ", "-")',
        'return "-".join("".join(c if c.isalnum() else " " for c in title.lower()).split())',
    ),
    "shorten": (
        "textkit.py",
        'return text[:width] + "..."',
        'return text[: width - 3] + "..."',
        'return text if len(text) <= width else text[: width - 3] + "..."',
    ),
    "seconds": (
        "textkit.py",
        "return int(duration[:-1]) * 60",
        "return int(duration[:-1]) * dict(h=3600, m=60, s=1)[duration[-1]]",
        "import re\n\n    parts = re.findall(r'(\\d+)([hms])', duration)\n"
        "    return sum(int(count) * dict(h=3600, m=60, s=1)[unit] for count, unit in parts)",
    ),
    "pages": (
        "basket.js",
        "Math.floor(count / size)",
        "Math.floor(count / size) + 1",
        "Math.ceil(count / size)",
    ),
    "money": (
        "basket.js",
        '"$" + cents / 100',
        '"$" + (cents / 100).toFixed(2)',
        '(cents < 0 ? "-$" : "$") + (Math.abs(cents) / 100).toFixed(2)',
    ),
    "cheapest": ("basket.js", "prices.sort()[0]", "prices.sort((a, b) => a - b)[0]", "Math.min(...prices)"),
}

task, careful = os.environ["DAYDREAM_TASK"], "edge cases" in sys.argv[1]
luck = random.Random(f"{task} {os.environ['DAYDREAM_ARM']} {os.environ['DAYDREAM_RUN']}")
name, defect, hasty, right = FIXES[task]
succeeds = luck.random() < (0.9 if careful else 0.35)
Path(name).write_text(Path(name).read_text().replace(defect, right if succeeds else hasty))

tokens = luck.randint(8000, 12000) * (3 if careful else 2)
usage = {"inputTokens": tokens, "outputTokens": tokens // 20, "cost": round(tokens * 4e-6, 4)}
print(f"I changed {name}.")
print("TELEMETRY_JSON", json.dumps({**usage, "model": "scripted", "simulated": True}))
print("BENCHMARK:", "FAIL" if careful and not succeeds else "PASS")
