"""What a finding can be about: a few kinds, and finer themes. Imports nothing."""

KINDS = {
    "defect": "the code does the wrong thing, crashes or fails to build",
    "security": "an attacker could abuse it, or private data could leak",
    "performance": "it works, but wastes time, memory or other resources",
    "maintainability": "it works, but will be hard to understand or change",
    "tests": "tests are missing, weak or wrong",
    "docs": "documentation or comments are missing or wrong",
    "style": "naming, formatting, spelling or conventions",
    "other": "no problem is named: praise, a question or a summary",
}
"""Each kind, and what it means."""

_THEMES_OF_KIND = {
    "defect": (
        "concurrency",
        "async code",
        "null handling",
        "error handling",
        "input validation",
        "bounds and arithmetic",
        "types and conversions",
        "logic",
        "state and data",
        "compatibility",
        "build and configuration",
        "resource leaks",
    ),
    "security": ("injection", "access control", "secrets and privacy", "cryptography", "other security"),
    "performance": ("queries and requests", "memory use", "wasted work"),
    "maintainability": (
        "duplication",
        "unused code",
        "complexity",
        "hard-coded values",
        "design",
        "logging and messages",
    ),
    "tests": ("missing tests", "weak tests"),
    "docs": ("missing documentation", "outdated documentation"),
    "style": ("naming", "formatting", "spelling", "conventions"),
    "other": ("praise", "question", "other"),
}
THEMES = {theme: kind for kind, themes in _THEMES_OF_KIND.items() for theme in themes}
"""Each theme, and the kind that it usually has. A finding that fits none has the theme ``other``."""
