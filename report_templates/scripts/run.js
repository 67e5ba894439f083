// One run in full, for its dialog: what it found beside the gold, its scores, and everything recorded.

const pairs = (entries) =>
  element("dl", {}, entries.filter(([, value]) => value != null).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
const warning = (text) => text && element("p", { class: "note warning" }, text);
const quiet = (text) => text && element("p", { class: "quiet" }, text);
const part = (title, ...content) => present(content).length > 0 && [element("h3", {}, title), ...present(content)];
const code = (text) => text && element("pre", {}, element("code", {}, text));
const original = (url) => (/^https?:\/\//i.test(url ?? "") ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open the original") : null);
const OUTPUTS = { verifier_output: "The verifier's output", agent_output: "The agent's output" };

function runBody(view, position, details) {
  const value = (name) => view.runs[name][position];
  const { _position, overview, overview_html, error, limitation, url, folder, ...recorded } = details?.runs[0] ?? {};
  const assessments = (details?.judgments ?? []).map((row) => ({ ...row, ...parsed(row.detail) }));
  const bullets = (name) => {
    const items = assessments.flatMap((row) => row[name] ?? []);
    return items.length > 0 && element("ul", { class: "bullets" }, items.map((text) => element("li", {}, String(text))));
  };
  const shown = (item, name) => (typeof item === "number" ? formatted(item, name === "duration_s" ? "seconds" : "number") : item?.toString());
  return [
    pairs([
      ["Started", moment(value("started_at"))],
      ...[...FILTERS, "outcome"].map((name) => [sentenceCase(view.noun(name)), value(name)]),
      ["Cost", value("cost_usd") == null ? null : formatted(value("cost_usd"), "usd")],
      ["Link", original(url)],
    ]),
    value("isolated") === false && warning("This run was not isolated: the reviewer ran on the host, where it could have read the gold."),
    warning(error),
    warning(limitation),
    assessments.map((row) => row.state === "failed" && warning(`The judge ${row.judge} failed on this run. ${row.error ?? ""}`)),
    !details && element("p", { class: "note" }, "This run's findings and reasons were left out to keep the file small. A report on a shorter period shows them."),
    part("Overview", written(overview, overview_html)),
    details && findingsPart(view, value("finding_count"), details, assessments),
    scoreTables(view, position, details?.reasons ?? []),
    Object.entries(OUTPUTS).map(([name, title]) => part(title, code(recorded[name]))),
    folder && element("p", { class: "quiet" }, "Its files are in ", element("code", {}, folder)),
    part("Strengths", bullets("strengths")),
    part("Weaknesses", bullets("weaknesses")),
    element("details", {}, element("summary", {}, "Everything recorded"), pairs([
      ["Run id", value("run_id")],
      ["Case id", value("case_id")],
      ...Object.entries(recorded).filter(([name]) => !Object.hasOwn(OUTPUTS, name))
        .map(([name, item]) => [name === "duration_s" ? "Duration" : sentenceCase(name), shown(item, name)]),
    ])),
  ];
}

function findingsPart(view, count, { findings, gold = [], opinions = [] }, assessments) {
  const title = findings.length ? `Findings (${findings.length})` : "Findings";
  const none = !findings.length && count != null && quiet(count ? `${counted(count, "finding")}, without their text.` : "The review raised none.");
  const card = (finding) => defect(finding, findingRemarks(finding, assessments));
  if (!gold.length) return part(title, findings.map(card), none);

  // A row for each gold entry, with the findings that were counted for it; then the findings that match none.
  const nothingHere = (text) => element("p", { class: "quiet absent" }, text);
  const row = (left, right) => element("div", { class: "pair" }, element("div", {}, left), element("div", {}, right));
  const entries = gold.map((entry) => {
    const own = findings.filter((finding) => finding.gold_id === entry.gold_id);
    const remarks = goldRemarks(entry, findings, gold, opinions.filter((opinion) => opinion.gold_id === entry.gold_id));
    return row(own.length ? own.map(card) : nothingHere("No finding was counted for this defect."), defect(entry, remarks, "gold"));
  });
  const rest = findings.filter((finding) => !gold.some((entry) => entry.gold_id === finding.gold_id));
  return [
    element("div", { class: "pair heads" }, element("h3", {}, title), element("h3", {}, `Known defects (${gold.length})`)),
    quiet(`Matched by ${view.data.matcher}. A finding counts for one defect at most.`),
    none,
    entries,
    rest.map((finding) => row(card(finding), nothingHere(finding.result ? "No known defect matches this finding." : "Not judged: it may be a defect that the gold lacks."))),
  ];
}

const excerpt = (item) => `“${(item.title ?? item.body ?? item.finding_id ?? item.gold_id).slice(0, 110)}”`;

function goldRemarks(entry, findings, gold, opinions) {
  const shared = findings.find((finding) => finding.finding_id === entry.matched_finding);
  const other = gold.find((candidate) => candidate.gold_id === shared?.gold_id);
  return [
    entry.result === "missed" && other && `The judge matched the finding ${excerpt(shared)} to this defect too, but that finding is credited to another: ${excerpt(other)}.`,
    opinions.map(({ judge, found, finding, reason }) =>
      present([`${found ? "Found" : "Missed"}, says ${judge}${finding ? `: “${finding}”` : "."}`, reason]).join(" ")),
  ];
}

function findingRemarks(finding, assessments) {
  const opinions = assessments.flatMap(({ judge, findings }) =>
    (Array.isArray(findings) ? findings : []).filter((scored) => (scored.finding_id ?? scored.findingId) === finding.finding_id).map((scored) => {
      const marks = ["importance", "targeting", "groundedness"]
        .map((name) => [name, scored[name]?.score ?? scored[name]])
        .filter(([, mark]) => typeof mark === "number");
      return `${judge}: ${marks.map((pair) => pair.join(" ")).join(", ")}. ${scored.reason ?? ""}`;
    }));
  return [finding.why, finding.outcome_evidence, opinions];
}

function parsed(json) {
  try {
    return JSON.parse(json) ?? {};
  } catch {
    return {};
  }
}

function scoreTables(view, position, reasons) {
  const rows = new Map();
  view.data.scores.forEach(({ judge, metric, label, format, heading }, index) => {
    const score = view.runs[`score${index}`][position];
    const reason = reasons.find((row) => row.judge === judge && row.metric === metric)?.reason;
    if (score == null && !reason) return;
    const bar = score != null && format === "score" && element("span", { class: "bar" }, element("i", { style: `width:${score * 10}%` }));
    const cells = [element("td", {}, label), element("td", { class: "numeric" }, bar, formatted(score, format)), element("td", { class: "missing" }, reason)];
    rows.set(heading, [...(rows.get(heading) ?? []), element("tr", {}, cells)]);
  });
  return [...rows].map(([heading, own]) => part(heading, element("table", {}, element("tbody", {}, own))));
}

/** A finding or a gold entry. */
function defect(item, remarks, kind = "") {
  const lines = item.start_line == null ? "" : `:${item.start_line}${item.end_line > item.start_line ? `–${item.end_line}` : ""}`;
  return element("article", { class: `finding ${kind}`, "data-row": item.row },
    item.title && element("h4", {}, inlineCode(item.title)),
    element("p", {},
      badge(item.result, resultWord),
      badge(item.outcome),
      badge(item.severity),
      [...new Set(present([item.kind, item.theme, item.category]))].map((word) => element("span", { class: "badge neutral" }, word)),
      item.path && element("code", {}, item.path + lines + (item.side === "old" ? " (before the change)" : ""))),
    item.diff_hunk && diff(item.diff_hunk),
    item.body !== item.title && written(item.body, item.body_html),
    item.suggestion && [quiet("Suggestion"), code(item.suggestion)],
    present(remarks).map(quiet),
    original(item.url) && element("p", { class: "quiet" }, original(item.url)));
}

function diff(text) {
  const style = (line) => (line.startsWith("@@") ? "hunk" : { "+": "added", "-": "removed" }[line[0]]);
  return element("pre", { class: "diff" }, element("code", {}, text.split("\n").map((line) => element("span", { class: style(line) }, `${line}\n`))));
}

/** A reviewer's text. `html` was made from its Markdown with raw HTML and images off; without it, it stays as typed. */
function written(text, html) {
  if (!text) return null;
  if (html) {
    const node = Object.assign(element("div", { class: "written markdown" }), { innerHTML: html });
    each("pre:has(.language-diff)", (block) => block.replaceWith(diff(block.textContent.trimEnd())), node);
    return node;
  }
  const pieces = text.trim().split(/\n*^```.*\n([^]*?)\n```$\n*/m);
  return element("div", { class: "written typed" }, pieces.map((piece, index) => (index % 2 ? code(piece) : inlineCode(piece))));
}
