// One run in full. Findings and reasons are in compressed chunks, each opened when it is first needed.

const SEVERITY_TONES = { critical: "bad", high: "bad", medium: "warning" };
const RESULT_TONES = { hit: "good", missed: "bad", "not in gold": "warning", duplicate: "warning", acted_on: "good", dismissed: "warning" };

function runDialog(view, dialog) {
  const chunks = new Map();

  const detailsOf = async (position) => {
    const index = Math.floor((view.size - 1 - position) / view.data.chunk);
    if (!payload(`details-${index}`)) return null;
    if (!chunks.has(index)) chunks.set(index, unpack(`details-${index}`).then(JSON.parse));
    const own = (table) =>
      (table?._position ?? []).flatMap((held, row) =>
        held === position ? [Object.fromEntries(Object.entries(table).map(([name, column]) => [name, column[row]]))] : []);
    return Object.fromEntries(Object.entries(await chunks.get(index)).map(([name, table]) => [name, own(table)]));
  };

  const update = async () => {
    const id = view.get("run");
    const position = view.positions.get(id);
    if (position == null) return dialog.open && dialog.close();
    const details = await detailsOf(position);
    if (view.get("run") !== id) return;
    const close = element("button", { type: "button", autofocus: "" }, "Close");
    close.onclick = () => dialog.close();
    showTip(null);
    dialog.ariaLabel = view.title(position);
    dialog.replaceChildren(
      element("header", {}, element("h2", {}, view.title(position), view.flags(position).map(flag)), close),
      ...present(runBody(view, position, details)),
    );
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  };

  dialog.onclose = () => !dialog.open && view.set({ run: null });
  dialog.onclick = (event) => {
    const box = dialog.getBoundingClientRect();
    const outside = event.clientX < box.left || event.clientX > box.right || event.clientY < box.top || event.clientY > box.bottom;
    if (event.target === dialog && outside) dialog.close();
  };
  document.addEventListener("click", (event) => {
    const opener = event.target.closest("[data-run]");
    if (opener) view.set({ run: opener.dataset.run });
  });
  view.on(["run"], update);
  return update();
}

const pairs = (entries) =>
  element("dl", {}, entries.filter(([, value]) => value != null).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value))));
const warning = (text) => text && element("p", { class: "note warning" }, text);
const part = (title, ...content) => present(content).length > 0 && [element("h3", {}, title), ...present(content)];
const badge = (text, tone) => text && element("span", { class: `badge ${tone ?? "neutral"}` }, text.replaceAll("_", " "));

function runBody(view, position, details) {
  const value = (name) => view.runs[name][position];
  const { _position, overview, error, limitation, url, ...more } = details?.runs[0] ?? {};
  const assessments = (details?.judgments ?? []).map((row) => ({ ...row, ...parsed(row.detail) }));
  const bullets = (name) => {
    const items = assessments.flatMap((row) => row[name] ?? []);
    return items.length > 0 && element("ul", { class: "bullets" }, items.map((text) => element("li", {}, String(text))));
  };
  const shown = (item, name) => (typeof item === "number" ? formatted(item, name === "duration_s" ? "seconds" : "number") : item?.toString());
  const count = value("finding_count");
  const findings = details?.findings ?? [];
  return [
    pairs([
      ["Started", moment(value("started_at"))],
      ...[...FILTERS, "outcome"].map((name) => [sentenceCase(name), value(name)]),
      ["Cost", value("cost_usd") == null ? null : formatted(value("cost_usd"), "usd")],
      ["Link", /^https?:\/\//i.test(url ?? "") ? element("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open the original") : null],
    ]),
    value("isolated") === false && warning("This run was not isolated: the reviewer ran on the host, where it could have read the gold."),
    warning(error),
    warning(limitation),
    assessments.map((row) => row.state === "failed" && warning(`The judge ${row.judge} failed on this run. ${row.error ?? ""}`)),
    !details && element("p", { class: "note" }, "This run's findings and reasons were left out to keep the file small. A report on a shorter period shows them."),
    part("Overview", written(overview)),
    details && part(
      findings.length ? `Findings (${findings.length})` : "Findings",
      findings.map((finding) => defect(finding, assessments)),
      !findings.length && count != null && element("p", { class: "quiet" }, count ? `${counted(count, "finding")}, without their text.` : "The review raised none."),
    ),
    part("Gold that was missed", (details?.missed ?? []).map((entry) => defect({ ...entry, result: "missed" }, []))),
    scoreTables(view, position, details?.reasons ?? []),
    part("Strengths", bullets("strengths")),
    part("Weaknesses", bullets("weaknesses")),
    element("details", {}, element("summary", {}, "Everything recorded"), pairs([
      ["Run id", value("run_id")],
      ["Case id", value("case_id")],
      ...Object.entries(more).map(([name, item]) => [name === "duration_s" ? "Duration" : sentenceCase(name), shown(item, name)]),
    ])),
  ];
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
function defect(item, assessments) {
  const lines = item.start_line == null ? "" : `:${item.start_line}${item.end_line > item.start_line ? `–${item.end_line}` : ""}`;
  const opinions = assessments.flatMap(({ judge, findings }) =>
    (Array.isArray(findings) ? findings : []).filter((each) => (each.finding_id ?? each.findingId) === item.finding_id).map((each) => {
      const marks = ["importance", "targeting", "groundedness"]
        .map((name) => [name, each[name]?.score ?? each[name]])
        .filter(([, mark]) => typeof mark === "number");
      return `${judge}: ${marks.map((pair) => pair.join(" ")).join(", ")}. ${each.reason ?? ""}`;
    }));
  const remarks = present([item.gold && `Gold: ${item.gold}`, item.why, item.outcome_evidence, opinions]);
  return element("article", { class: "finding" },
    item.title && element("h4", {}, item.title),
    element("p", {},
      badge(item.result, RESULT_TONES[item.result]),
      badge(item.severity, SEVERITY_TONES[item.severity]),
      badge(item.category),
      badge(item.outcome, RESULT_TONES[item.outcome]),
      item.path && element("code", {}, item.path + lines + (item.side === "old" ? " (before the change)" : ""))),
    item.diff_hunk && element("pre", {}, element("code", {}, item.diff_hunk)),
    item.body !== item.title && written(item.body),
    item.suggestion && [element("p", { class: "quiet" }, "Suggestion"), element("pre", {}, element("code", {}, item.suggestion))],
    remarks.map((text) => element("p", { class: "quiet" }, text)));
}

/** A reviewer's Markdown, as it was typed, with its code set as code. */
function written(text) {
  if (!text) return null;
  const inline = (prose) => prose.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));
  const pieces = text.trim().split(/\n*^```.*\n([^]*?)\n```$\n*/m);
  return element("div", { class: "written" }, pieces.map((piece, index) => (index % 2 ? element("pre", {}, element("code", {}, piece)) : inline(piece))));
}
