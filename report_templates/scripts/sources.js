// What a list shows (see lists.js): the runs, or the findings with the gold that was missed.

const SEVERITIES = ["critical", "high", "medium", "low"];
const TONES = {
  ...{ critical: "bad", high: "bad", medium: "warning" },
  ...{ hit: "good", found: "good", missed: "bad", false: "warning", duplicate: "warning", acted_on: "good", dismissed: "warning" },
};
const RESULT_WORDS = { false: "not in gold", optional: "optional gold" };
const resultWord = (result) => RESULT_WORDS[result] ?? result;
const badge = (value, word = spaced) => value && element("span", { class: `badge ${Object.hasOwn(TONES, value) ? TONES[value] : "neutral"}` }, word(value));
const opener = (text) => element("button", { type: "button", class: "link" }, text);
const timestamp = (seconds) => (seconds == null ? null : new Date(seconds * 1000).toISOString());
const varies = (values) => values.some((value) => value !== values[0]);

function runSource(view, lanes) {
  const { runs } = view;
  const field = (key, label, values, more) => values.some((value) => value != null) && { key, label, value: (position) => values[position], style: "text", ...more };
  const number = (key, label, values, format) =>
    field(key, label, values, { numeric: true, style: "numeric", show: (position) => formatted(values[position], format) });
  const described = ["tenant", "mode", "prompt", "model"].filter((name) => varies(runs[name]));
  const titles = view.all.map((position) => view.title(position));
  const name = (position) => [
    opener(titles[position]),
    view.flags(position).map(flag),
    element("small", {}, present(described.map((label) => brief(runs[label][position]))).join(" · ")),
  ];
  const started = (position) => {
    const time = runs.started_at[position];
    return time == null ? "unknown" : [day(time), element("small", {}, `${clock(time)} UTC`)];
  };
  const fields = present([
    field("title", "Run", titles, { style: "prose name", show: name }),
    field("started", "Started", runs.started_at, { numeric: true, style: "date", show: started }),
    varies(runs.reviewer) && field("reviewer", sentenceCase(view.noun("reviewer")), runs.reviewer, { style: "label" }),
    number("findings", "Findings", runs.finding_count, "count"),
    lanes.map((lane) => number(lane.label.toLowerCase(), lane.label, lane.values, lane.format)),
    number("cost", "Cost", runs.cost_usd, "usd"),
  ]);
  const texts = ["run_id", "title", "case_id", "status", "outcome", ...FILTERS];
  const saved = [...texts, "finding_count", "cost_usd"];
  return {
    noun: "run",
    searchHint: "Search titles, labels and ids",
    sort: "-started",
    columns: fields.map((only) => [only]),
    facets: [],
    describe: (rows) => counted(rows.length, "run"),
    step: (position) => ({ position }),
    texts: once(() => view.all.map((position) => [...texts.map((key) => runs[key][position]), ...view.flags(position)].join("\n").toLowerCase())),
    records: (rows) => ({
      header: [...saved, "started_at", ...lanes.map((lane) => lane.label)],
      rows: rows.map((position) => [...saved.map((key) => runs[key][position]), timestamp(runs.started_at[position]), ...lanes.map((lane) => lane.values[position])]),
    }),
  };
}

async function findingSource(view) {
  const { runs } = view;
  const found = JSON.parse(await unpack("findings"));
  const all = found.position.map((_, row) => row);
  const ofRun = (name) => found.position.map((position) => runs[name][position]);
  const field = (key, label, values, more) => values.some((value) => value != null) && { key, label, value: (row) => values[row], style: "text", ...more };
  const badges = (key, label, levels, word = spaced) => field(key, label, found[key], { levels, word, show: (row) => badge(found[key][row], word) });
  const unnamed = (row) => (found.result[row] === "missed" ? "A known defect" : "A finding");
  const titles = all.map((row) => found.title[row] ?? `${unnamed(row)} in ${view.title(found.position[row])}`);
  const times = ofRun("started_at");

  const title = field("title", "Finding", titles, { style: "prose name", show: (row) => opener(inlineCode(titles[row])) });
  const path = field("path", "Path", found.path, { typed: true, show: (row) => present([found.path[row], found.path[row] && found.start_line[row]]).join(":") });
  const outcome = badges("outcome", "Outcome", ["acted_on", "dismissed", "ignored"]);
  const result = badges("result", "Result", ["hit", "false", "duplicate", "optional", "missed"], resultWord);
  const severity = badges("severity", "Severity", SEVERITIES);
  const kind = field("kind", "Kind", found.kind, { style: "label" });
  const theme = field("theme", "Theme", found.theme, { style: "label" });
  const reviewer = field("reviewer", "Reviewer", ofRun("reviewer"), { style: "label" });
  const date = field("started", "Date", times, { numeric: true, style: "date", show: (row) => (times[row] == null ? null : day(times[row])) });

  /** Each row's further fields, which are in the compressed chunks of its run. */
  const details = once(async () => {
    const held = [];
    for (const index of new Set(found.position.map((position) => view.chunkOf(position)))) {
      const chunk = await view.chunk(index);
      for (const table of present([chunk?.findings, chunk?.gold])) table.row.forEach((row, at) => row != null && (held[row] = [table, at]));
    }
    return (row, name) => held[row]?.[0][name]?.[held[row][1]];
  });
  const own = ["outcome", "result", "kind", "theme", "severity", "path", "start_line"];
  const ofRuns = ["run_id", "reviewer", "tenant", "case_id"];
  return {
    all,
    positions: found.position,
    noun: "finding",
    searchHint: "Search the text of the findings",
    sort: "-started",
    columns: [[title, path], [severity], [outcome], [result], [kind, theme], [reviewer, date]].map(present).filter((fields) => fields.length),
    facets: present([outcome, result, kind, theme, severity, reviewer, path]),
    describe(rows) {
      const missed = rows.filter((row) => found.result[row] === "missed").length;
      const findings = rows.length - missed;
      return present([(findings > 0 || !missed) && counted(findings, "finding"), missed > 0 && counted(missed, "missed defect")]).join(" and ");
    },
    step: (row) => ({ position: found.position[row], finding: row }),
    texts: once(async () => {
      const detail = await details();
      return all.map((row) =>
        [titles[row], detail(row, "body"), found.path[row], found.kind[row], found.theme[row], view.title(found.position[row])].join("\n").toLowerCase());
    }),
    async records(rows) {
      const detail = await details();
      const record = (row) => [
        detail(row, "title") ?? found.title[row],
        ...own.map((key) => found[key][row]),
        ...["body", "suggestion", "finding_id", "gold_id"].map((key) => detail(row, key)),
        ...ofRuns.map((key) => runs[key][found.position[row]]),
        timestamp(times[row]),
      ];
      return { header: ["title", ...own, "body", "suggestion", "finding_id", "gold_id", ...ofRuns, "started_at"], rows: rows.map(record) };
    },
  };
}

function runList(view, node, source) {
  const list = new RowList(view, node, source, { scope: "", first: 8, members: () => view.visible });
  view.on(["filter", "q", "sort"], () => list.update());
  return list.update();
}

function findingList(view, node, source) {
  const members = () => {
    const visible = view.filtering && new Set(view.visible);
    return visible ? source.all.filter((row) => visible.has(source.positions[row])) : source.all;
  };
  const list = new RowList(view, node, source, { scope: "findings", first: 8, members });
  view.on(["filter", "findings"], () => list.update());
  return list.update();
}
