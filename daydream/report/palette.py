"""Colours by role. The hues are Okabe and Ito's, which stay apart under the common colour blindnesses."""

INK, MUTED, RULE, PAPER = "var(--ink)", "var(--muted)", "var(--rule)", "var(--paper)"
ACCENT, GOOD, BAD, WARNING = "var(--accent)", "var(--good)", "var(--bad)", "var(--warning)"
SERIES = tuple(f"var(--series-{number})" for number in range(1, 9))
TONES = {"neutral": MUTED, "good": GOOD, "bad": BAD, "warning": WARNING}

COLOURS = {
    # role: (light, dark)
    "paper": ("#fdfdfb", "#14171c"),
    "panel": ("#f4f4f0", "#1d2128"),
    "ink": ("#1b1f24", "#e8eaed"),
    "muted": ("#5d6570", "#a0a8b4"),
    "rule": ("#e0e1dd", "#2f353e"),
    "accent": ("#0067a5", "#62b5ea"),
    "good": ("#00785a", "#3fc9a0"),
    "bad": ("#b84a00", "#ff9455"),
    "warning": ("#8a6100", "#e9b949"),
    "series-1": ("#0072b2", "#56b4e9"),
    "series-2": ("#e69f00", "#e69f00"),
    "series-3": ("#009e73", "#2fbf95"),
    "series-4": ("#cc79a7", "#dd93bc"),
    "series-5": ("#56b4e9", "#3d84c6"),
    "series-6": ("#d55e00", "#f07c3a"),
    "series-7": ("#b5a800", "#f0e442"),
    "series-8": ("#6b7280", "#a0a8b4"),
}


def series(index: int) -> str:
    return SERIES[index % len(SERIES)]
