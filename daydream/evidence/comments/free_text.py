"""The findings of a review that was written as one Markdown text: in its lists, headings and tables.

Which sections hold findings is told from their headings, in English.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from daydream.evidence.comments import labels, status
from daydream.evidence.comments.boilerplate import visible
from daydream.evidence.comments.markup import Markup
from daydream.evidence.comments.outline import Block, Section, outline
from daydream.evidence.comments.records import Comment
from daydream.evidence.vocabulary import SEVERITY_OF

_LEVEL = r"critical|blocker|blocking|high|major|medium|moderate|minor|low|nit(?:pick)?|p[0-3]"
_OF_FINDINGS = (
    r"issues?|findings?|problems?|concerns?|bugs?|defects?|suggestions?|recommendations?|improvements?|"
    r"comments?|feedback|observations?|considerations?|risks?|warnings?|errors?|nits|nitpicks|blockers|fix(?:es)?"
)
_GROUP_WORDS = re.compile(
    rf"{_OF_FINDINGS}|{_LEVEL}|priority|severity|important|potential|possible|other|additional|general|"
    r"specific|detailed|key|found|identified|areas?|for|to|and|or|of|the|must|should|could|nice|have|consider|"
    r"address|before|merge|merging|required|requested|optional|non|suggested|recommended|code|quality|review|pr|"
    r"pull|request|ai|automated|analysis|results?|security|performance|style|tests?|testing|coverage|best|"
    r"practices|documentation|docs|design|architecture|correctness|maintainability|logic|handling|edge|cases|\d+"
)
_NO_FINDINGS = re.compile(
    r"(?:(?:overall|executive|final|review|pr|quick|change|key|code|test|brief) )*"
    r"(?:summary|overview|overall|assessment|verdict|conclusion|recommendation$|walkthrough|description|changes|"
    r"what (?:changed|this|i (?:checked|reviewed|verified))|files? (?:changed|reviewed)|checklist|"
    r"todo|tasks?$|scores?|rating|metrics|next steps|action items|references|plan|verification|"
    r"approval|this (?:pr|change))\b.*|(?:\w+ ){0,3}(?:strengths?|positives?|praise|highlights|good|"
    r"well done|(?:done|works) well|i like\w*|excellent|great)(?: \w+){0,2}|.*\b(?:resolved|fixed|"
    r"addressed)(?: \w+){0,3}"
)
_WORK_DONE = re.compile(r"(?:key|main) improvements|.*\b(?:verified|made|implemented|resolved)")
"""A heading over what the change does well, although its words could head a list of findings."""
_PAST_TENSE = re.compile(
    r"(?:[\w ]{1,40}: )?(?:Added|Implemented|Enhanced|Improved|Removed|Updated|Refactored|Introduced) [a-z`]"
)
_FIELD = re.compile(
    r"\W{0,4}(?:file|location|lines?|where|severity|priority|problem|issue|impact|why|risk|fix|solution|"
    r"(?:suggested|recommended) \w+|suggestion|recommendation|description|details|current(?: code)?|example)"
    r"\W{0,3}(?::|$)",
    re.I,
)
_APPROVAL = re.compile(
    r"[*_ ]{0,3}(?:✅|✔|👍|\[x\]|~~)|\W{0,4}(?:none|n/a)\W*$|\W{0,4}(?:good|great|nice|excellent|"
    r"well[- ]\w+) |\W{0,4}no (?:\w+ ){0,3}(?:issues|concerns|problems|bugs|vulnerabilities|"
    r"risks)\b(?!.*\bbut\b)",
    re.I,
)
_TAG = re.compile(
    rf"[\[(]({_LEVEL})(?: (?:severity|priority))?[\])]|(?:severity|priority)\W{{1,8}}({_LEVEL})\b", re.I
)
_PLACE = re.compile(
    r"(?<![\w./:-])((?:[\w.@\[\]-]{1,100}/){0,20}[\w.-]{1,100}\.[A-Za-z]\w{0,5}|(?:[\w.-]{1,100}/){0,20}[A-Z]\w+file)"
    r"(?![\w(/])(?:(?:[:#]L?|\W{1,6}(?:(?:at|on|around) )?(?:[Ll]ines?\W{1,6}|"
    r"L))(\d{1,7})(?: ?[-–] ?L?(\d{1,7}))?)?"
)
_EXTENSIONS = re.compile(
    r"\.(?:py|pyi|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|cs|c|h|cc|cpp|hpp|php|scala|sh|sql|ya?ml|json|toml|md|"
    r"html|s?css|vue|svelte|tf|xml|exs?|dart|lua)$"
)
_COLUMNS = {
    "title": ("title", "issue", "finding", "problem", "concern", "summary", "bug"),
    "body": ("description", "details", "comment", "message", "explanation"),
    "fix": ("suggestion", "recommendation", "fix", "suggested fix"),
}


def split_review(text: str) -> list[Comment]:
    """The points that a review raises. Raises ``Unreadable`` for a text that passes the parser's limits."""
    markup = Markup(text)
    found = _Splitter(markup).in_section(outline(visible(markup.text)), None, is_in_group=False)
    findings = (finding for finding in found if not re.search(r"(?i)\b(?:looks good|lgtm)\W*$", finding.body))
    return list({(finding.title, finding.path, finding.start_line): finding for finding in findings}.values())


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"^\W*\d+[.)] |\([^()]*\)$", "", heading.lower())))


class _Splitter:
    def __init__(self, markup: Markup) -> None:
        self.markup = markup

    def in_section(self, section: Section, severity: str | None, is_in_group: bool) -> Iterator[Comment]:
        """``is_in_group`` says that a heading above names a group of findings, such as "Minor issues"."""
        heading = self.markup.plain(section.heading)
        words = _words(heading)
        names_a_group = all(_GROUP_WORDS.fullmatch(word) for word in words.split())
        is_file = bool(_PLACE.fullmatch(heading.strip("`: "))) and not _has_fields(section)
        if _WORK_DONE.fullmatch(words) or re.search(r":\s*✅", heading):
            return
        if not names_a_group and (_NO_FINDINGS.fullmatch(words) or _APPROVAL.match(heading)):
            # A review's title may say "Summary" too, so groups of findings are still looked for below it.
            for part in section.parts:
                if section.level <= 2 and re.search(rf"\b(?:{_OF_FINDINGS})\b", _words(part.heading)):
                    yield from self.in_section(part, None, is_in_group=False)
        elif not names_a_group and not is_file and self._is_one_finding(section, heading, is_in_group):
            yield self._finding(section.heading, section.text, severity)
        elif words != "recommendation" or is_in_group:
            level = re.search(rf"\b({_LEVEL})s?\b", words.replace("non blocking", "minor"))
            severity = SEVERITY_OF[level[1]] if level else severity
            is_in_group = is_in_group or bool(level or re.search(rf"\b(?:{_OF_FINDINGS})\b", words))
            found = [*self._in_blocks(section.blocks, severity, is_in_group)]
            for part in section.parts:
                found += self.in_section(part, severity, is_in_group or is_file)
            for finding in found:
                yield labels.with_defaults(finding, path=heading.strip("`: ") if is_file else None)

    def _is_one_finding(self, section: Section, heading: str, is_in_group: bool) -> bool:
        if any(re.match(r"\W*\d+[.)] ", part.heading) for part in section.parts):
            return False
        is_marked = bool(re.match(r"\W*(?:\w+ #?)?\d+[.):] ", heading) or _TAG.search(heading))
        is_labelled = labels.read_comment(self.markup, section.heading).severity is not None
        return is_in_group or is_marked or is_labelled or bool(_place_in(heading)) or _has_fields(section)

    def _in_blocks(self, blocks: list[Block], severity: str | None, is_in_group: bool) -> Iterator[Comment]:
        found: list[list[str]] = []
        is_about_the_change = False
        for block in blocks:
            plain = self.markup.plain(self.markup.without_code_blocks(block.text))
            if block.kind == "row":
                yield from self._in_row(block, severity)
            elif found and (not plain or _FIELD.match(plain)):
                found[-1].append(block.text)  # the code or the fix that goes with the point before it
            elif block.kind == "paragraph" and re.match(r"[^:\n]{1,40}:\s*✅", plain):
                is_about_the_change = True  # the list under "Tests: ✅" gives the reasons for that approval
            elif _raises_nothing(plain, is_in_group):
                continue
            elif block.kind == "item":
                found += [] if is_about_the_change else [[block.text]]
            elif plain.endswith(":") and not _place_in(plain):
                is_about_the_change = bool(_NO_FINDINGS.fullmatch(_words(plain)))
                is_about_the_change &= not re.search(rf"\b(?:{_OF_FINDINGS})\b", plain.lower())
            elif self._opens_like_a_finding(block.text, plain) or (is_in_group and len(blocks) == 1):
                found.append([block.text])
        for texts in found:
            first, _, rest = "\n\n".join(texts).partition("\n")
            yield self._finding(first, rest, severity)

    def _opens_like_a_finding(self, text: str, plain: str) -> bool:
        place = _place_in(plain[:80])
        return bool(
            labels.read_comment(self.markup, text).severity or (place and place[2] and place.start() < 4)
        )

    def _in_row(self, row: Block, severity: str | None) -> Iterator[Comment]:
        cells = {
            part: [text for name, text in row.cells.items() if name in names and text]
            for part, names in _COLUMNS.items()
        }
        named = {name: self.markup.plain(text).strip("` ") for name, text in row.cells.items()}
        stated = re.search(rf"\b({_LEVEL})\b", (named.get("severity") or named.get("priority") or "").lower())
        path = named.get("file") or named.get("location") or named.get("path") or named.get("file line") or ""
        lines = named.get("line") or named.get("lines") or named.get("line s") or ""
        # A table of files and their descriptions lists the changes.
        is_of_findings = (
            stated or lines or cells["fix"] or named.keys() & {*_COLUMNS["title"]} - {"summary", "title"}
        )
        texts = [*cells["title"], *cells["body"], *cells["fix"]]
        if is_of_findings and texts and not _APPROVAL.match(self.markup.plain(texts[0])):
            finding = self._finding(
                texts[0], "\n\n".join(texts[1:]), SEVERITY_OF[stated[1]] if stated else severity
            )
            if place := _PLACE.search(f"{path}:{lines}"):
                finding = labels.placed(finding, *place.groups())
            yield labels.with_defaults(finding, category=named.get("category", "").lower() or None)

    def _finding(self, opening: str, rest: str, severity: str | None) -> Comment:
        """``opening`` is its heading or first line, which may hold a number, labels and a place."""
        markup = self.markup
        opening = re.sub(
            r"^(\W*)(?:\[ \] |(?:(?:issue|finding|bug) #?)?\d+[.):] )", r"\1", opening, flags=re.I
        )
        comment = labels.read_comment(markup, f"{opening}\n{rest}")
        whole = markup.restore(markup.without_code_blocks(f"{opening}\n{rest}"))[:4000]
        if tag := _TAG.search(whole):
            comment = replace(comment, severity=SEVERITY_OF[(tag[1] or tag[2]).lower()])
        # Labels may stand before the place or after it, so what follows the first of them is read again.
        bare = Markup(_without_place(labels.read_comment(markup, f"{_TAG.sub('', opening)}\n{rest}").body))
        named = labels.read_comment(bare, bare.text)
        comment = labels.with_defaults(comment, severity=named.severity or severity, category=named.category)
        comment = replace(comment, title=named.title, placement="summary", is_extracted=True)
        place = _place_in(whole)
        return labels.placed(comment, *place.groups()) if place else comment


def _raises_nothing(text: str, is_in_group: bool) -> bool:
    describes_the_change = not is_in_group and _PAST_TENSE.match(text)
    return bool(
        describes_the_change or _APPROVAL.match(text) or not status.raises_a_point(text, inline=False)
    )


def _has_fields(section: Section) -> bool:
    """Whether it is laid out as a form, with entries such as "File:" and "Fix:"."""
    starts = [*(block.text for block in section.blocks), *(part.heading for part in section.parts)]
    return sum(bool(_FIELD.match(start.replace("**", ""))) for start in starts) >= 2


def _place_in(text: str) -> re.Match[str] | None:
    """The first mention of a file with its lines, or else of a file alone. ``user.name`` is no file."""
    places = [place for place in _PLACE.finditer(text) if place[2] or _EXTENSIONS.search(place[1])]
    return next((place for place in places if place[2]), places[0] if places else None)


def _without_place(text: str) -> str:
    """A text whose first line lacks the place that it opened or closed with."""
    line, newline, rest = text.strip().partition("\n")
    line = re.sub(r"^\*\* +", "**", line)
    place = _place_in(line[:1000])
    if not place:
        return line + newline + rest
    before, after = line[: place.start()], line[place.end() :]
    if not re.search(r"\w", before) and (gap := re.match(r"[`*)\]]*(?: ?[:–—-][* ]*|$)", after)):
        line = after[gap.end() :]
        line = f"**{line}" if line.count("**") % 2 else line
    elif place[2] and not re.search(r"\w", after) and not re.search(r"\b(?:in|at|of|on|see) \W*$", before):
        line = before.rstrip(" `([–—-").removesuffix(" **")
        line = f"{line}**" if line.count("**") % 2 else line
    return line + newline + rest
