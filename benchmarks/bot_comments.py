"""Measure the comment parser on real comments of review bots, beside a trivial baseline.

    python benchmarks/bot_comments.py FOLDER [--errors]
    python benchmarks/bot_comments.py --scaling

FOLDER holds JSON lists of comments as GitHub's REST API gives them. The truth never comes from the parser:

- The counts that bots state in the headings of folded sections are read by this script's own pattern.
- FOLDER/labels.json maps the SHA-256 of a comment's body to its ``kind`` (``inline``, ``review`` or
  ``other``) and its ``findings``. Each has a ``severity`` (``none`` when the bot states none) and a ``title``
  (its first and last words, around "…"). Either is null where it was not labelled, as is the title of a
  comment that has none. The kind ``free text`` marks a review by another bot, whose findings are counted.

The baseline takes every inline comment as one finding, its first line as the title, and the first word for a
severity in it as the severity. It takes every other comment as a review without findings.
"""

import argparse
import hashlib
import json
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

from daydream.evidence.comments.bots import BOTS, bot_of
from daydream.evidence.comments.free_text import split_review
from daydream.evidence.comments.markup import MAX_LENGTH
from daydream.evidence.comments.parser import is_finding, parse_comment, parse_summary
from daydream.evidence.vocabulary import SEVERITY_OF

STATED = re.compile(
    r"(?:Nitpick|Outside diff range(?: and nitpick)?|Duplicate|Critical|Major|Minor|Other|"
    r"Suppressed) comments \((\d+)\)|(?:failed to post|due to low confidence|Additional Comments|"
    r"Outside Diff) \((\d+)\)"
)
MEASURES = ("findings", "surplus", "severities", "titles", "reviews")


def by_parser(body, login, inline):
    """Whether the comment is a review, and the title and severity of each finding in it."""
    if inline:
        findings = [parse_comment(body, login)] if is_finding(body, inline=True) else []
        return True, [(finding.title, finding.severity) for finding in findings]
    summary = parse_summary(body, login)
    return summary.kind in ("review", "unknown"), [(each.title, each.severity) for each in summary.findings]


def by_baseline(body, _login, inline):
    levels = [SEVERITY_OF[word] for word in re.findall(r"[a-z0-9]+", body.lower()) if word in SEVERITY_OF]
    return True, [(body.strip().split("\n")[0], levels[0] if levels else None)] if inline else []


def has_title(title, label):
    words, start, end = (re.sub(r"[\W_]", "", text.lower()) for text in (title, *label.split("…")))
    return words.startswith(start) and words.endswith(end)


def score(read, comment, label):
    """For each measure, pairs of how many were right and of how many."""
    is_review, found = read(comment["body"], comment["user"]["login"], label["kind"] == "inline")
    wanted, pairs = label["findings"], []
    for entry in wanted:  # a labelled title takes the finding that has it; the others go by their order
        pairs.append(
            next((each for each in found if entry["title"] and has_title(each[0], entry["title"])), None)
        )
    rest = [each for each in found if each not in pairs]
    pairs = [pair or (rest.pop(0) if rest else None) for pair in pairs]
    for entry, pair in zip(wanted, pairs, strict=True):
        yield "findings", pair is not None
        if entry["severity"]:
            yield "severities", bool(pair) and (pair[1] or "none") == entry["severity"]
        if entry["title"]:
            yield "titles", bool(pair) and has_title(pair[0], entry["title"])
    yield from (("surplus", False) for _ in rest)
    if label["kind"] != "inline":
        yield "reviews", is_review == (label["kind"] == "review")


def labelled(comments, labels, show_errors):
    totals = defaultdict(Counter)
    for comment in comments:
        if label := labels.get(hashlib.sha256(comment["body"].encode()).hexdigest()):
            bot = bot_of(comment["user"]["login"], None).name
            for read, rows in ((by_parser, (bot, "All")), (by_baseline, ("Baseline",))):
                for measure, is_right in score(read, comment, label):
                    for row in rows:
                        totals[row].update({measure: 1, f"right {measure}": int(is_right)})
                    if show_errors and read is by_parser and not is_right:
                        print(f"{bot}, {measure}: {comment['body'][:150]!r}")
    print(
        "\nAgainst labels\n\n| Bot | Findings | Surplus | Severities | Titles | Review or not "
        "|\n|---|---|---|---|---|---|"
    )
    for name in sorted(totals, key=lambda name: (name in ("All", "Baseline"), name)):
        counts = totals[name]
        cells = [
            f"{counts[f'right {measure}']} of {counts[measure]}" if counts[measure] else ""
            for measure in MEASURES
        ]
        cells[1] = str(counts["surplus"])
        print(f"| {name} | {' | '.join(cells)} |")


def stated(comments, show_errors):
    totals = defaultdict(Counter)
    for comment in comments:
        body, login = comment["body"], comment["user"]["login"]
        count = sum(int("".join(numbers)) for numbers in STATED.findall(body))
        if count and not comment.get("path"):
            found = len(parse_summary(body, login).findings)
            for row in (bot_of(login, None).name, "All"):
                totals[row].update(
                    texts=1, stated=count, found=min(found, count), surplus=max(found - count, 0)
                )
            if show_errors and found != count:
                print(f"{login} states {count}, found {found}: {comment.get('id')}")
    print(
        "\nAgainst stated counts; the baseline finds none\n\n| Bot | Texts | Folded findings | "
        "Surplus |\n|---|---|---|---|"
    )
    for name, counts in sorted(totals.items(), key=lambda item: (item[0] == "All", item[0])):
        print(
            f"| {name} | {counts['texts']} | {counts['found']} of {counts['stated']} | {counts['surplus']} |"
        )


def free_text(comments, labels):
    """The offline split of reviews in no known layout, against taking every item of a list as a finding."""
    splitters = {"daydream.extract": split_review, "Baseline": re.compile(r"(?m)^(?:[-*]|\d+\.) ").findall}
    wanted = {
        comment["body"]: len(label["findings"])
        for comment in comments
        if (label := labels.get(hashlib.sha256(comment["body"].encode()).hexdigest()))
        if label["kind"] == "free text"
    }
    print(f"\n{len(wanted)} reviews in free text, with {sum(wanted.values())} findings")
    for name, split in splitters.items():
        errors = [len(split(body)) - count for body, count in wanted.items()]
        too_few, too_many = -sum(min(error, 0) for error in errors), sum(max(error, 0) for error in errors)
        print(
            f"{name}: the right count in {errors.count(0)}; {too_few} findings too few, {too_many} too many"
        )


def scaling():
    """CPU time for texts built to be slow, at a quarter of the longest allowed length and at all of it."""
    for piece in (
        "a ",
        "`",
        "<!--",
        "<a ",
        "![",
        "**a",
        "> ",
        "- a\n",
        "```\n",
        "<details></details>",
        "<summary>",
    ):
        seconds = []
        for length in (MAX_LENGTH // 4, MAX_LENGTH):
            body, start = piece * (length // len(piece)), time.process_time()
            for bot in BOTS:
                parse_summary(body, bot.logins[0])
                parse_comment(body, bot.logins[0])
            seconds.append((time.process_time() - start) / len(BOTS))
        print(f"{piece!r:24} {seconds[0]:.3f} s  {seconds[1]:.3f} s  ({seconds[1] / seconds[0]:.1f} times)")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    chosen = parser.add_mutually_exclusive_group(required=True)
    chosen.add_argument("folder", type=Path, nargs="?")
    chosen.add_argument("--scaling", action="store_true", help="time the parser on long, hostile texts")
    parser.add_argument("--errors", action="store_true", help="show each comment that was read wrongly")
    arguments = parser.parse_args()
    if arguments.scaling:
        scaling()
        return
    files = [path for path in sorted(arguments.folder.glob("*.json")) if path.name != "labels.json"]
    every = [comment for path in files for comment in json.loads(path.read_bytes())]
    comments = {each["body"]: each for each in every if each["body"] and bot_of(each["user"]["login"], None)}
    print(f"{len(comments):,} distinct comments by known bots, in {len(files)} files")
    stated(comments.values(), arguments.errors)
    if (labels := arguments.folder / "labels.json").exists():
        labelled(comments.values(), json.loads(labels.read_bytes()), arguments.errors)
        free_text(every, json.loads(labels.read_bytes()))


if __name__ == "__main__":
    main()
