// The two tables that follow the filters: means by group, and the list of runs.

const flag = (text) => [" ", element("span", { class: "flag" }, text)];
const nothing = (columns, text) => element("tr", {}, element("td", { colspan: columns, class: "missing" }, text));

const textStyle = (text) => (text == null ? "text missing" : text.length > 24 ? "text long" : "text");

function groupMeans(view, figure) {
  const lanes = view.lanesOf(figure);
  const { labels, small, headings } = view.data.groups[figure.dataset.groups];
  const groupOf = view.runs[`group${figure.dataset.groups}`];
  const numeric = { class: "numeric", scope: "col" };
  const head = element("tr", {}, headings.map((heading) => element("th", { scope: "col" }, heading)), element("th", numeric, "Runs"),
    lanes.map((lane) => element("th", numeric, lane.label)));

  const row = (positions, group) => {
    const cases = new Set(positions.map((position) => view.runs.case_id[position] ?? position)).size;
    const exposed = positions.some((position) => view.runs.isolated[position] === false);
    const means = lanes.map((lane) => {
      const { mean, count } = meanOf(lane.values, positions);
      return element("td", { class: count ? "numeric" : "numeric missing" }, formatted(mean, lane.format), element("small", {}, `n = ${whole(count)}`));
    });
    return element("tr", {},
      labels[group].map((label, index) => element("td", { class: textStyle(label) }, label ?? "unknown",
        index === 0 && element("small", {}, cases < small && flag("small"), exposed && flag("not isolated")))),
      element("td", { class: "numeric" }, whole(positions.length), element("small", {}, counted(cases, "case"))),
      means);
  };

  const update = () => {
    const members = labels.map(() => []);
    for (const position of view.visible) members[groupOf[position]]?.push(position);
    const rows = present(members.map((positions, group) => positions.length > 0 && row(positions, group)));
    figure.querySelector("table").replaceChildren(
      element("thead", {}, head),
      element("tbody", {}, rows.length ? rows : nothing(lanes.length + headings.length + 1, "No run matches the filters.")),
    );
  };
  view.on(["filter"], update);
  update();
}

const FIRST_ROWS = 12;
const MORE_ROWS = 100;
const SEARCHED = ["run_id", "title", "case_id", "status", "outcome", ...FILTERS];

/** A label without what only takes room: an address's scheme, and the tail of a fingerprint. */
const brief = (label) => label?.replace(/^https?:\/\//, "").replace(/^([0-9a-f]{8})[0-9a-f]{3,}$/, "$1");

function runColumns(view, lanes) {
  const { runs } = view;
  const varies = (name) => runs[name].some((value) => value !== runs[name][0]);
  const text = (label, values, style = "text") => ({ label, values, style, show: (position) => values[position] ?? "unknown" });
  const number = (label, values, format) => ({ label, values, style: "numeric", show: (position) => formatted(values[position], format) });
  const described = ["tenant", "mode", "prompt", "model"].filter(varies);
  const titles = runs.run_id.map((_, position) => view.title(position));
  const name = (position) => [
    element("button", { type: "button", class: "link" }, titles[position]),
    view.flags(position).map(flag),
    element("small", {}, present(described.map((label) => brief(runs[label][position]))).join(" · ")),
  ];
  const started = (position) => {
    const time = runs.started_at[position];
    return time == null ? "unknown" : [day(time), element("small", {}, `${clock(time)} UTC`)];
  };
  return present([
    { ...text("Started", runs.started_at, "date"), show: started },
    { ...text("Run", titles, "prose"), show: name },
    varies("reviewer") && text("Reviewer", runs.reviewer),
    number("Findings", runs.finding_count, "count"),
    lanes.map((lane) => number(lane.label, lane.values, lane.format)),
    number("Cost", runs.cost_usd, "usd"),
  ]).filter((column) => column.values.some((value) => value != null));
}

const cellStyle = (style, value) => (style === "text" ? textStyle(value) : value == null ? `${style} missing` : style);

function runList(view, figure) {
  const columns = runColumns(view, view.lanesOf(figure));
  const search = figure.querySelector("input");
  const more = figure.querySelector(".more button");
  const body = element("tbody");
  const collator = new Intl.Collator("en", { numeric: true });
  let [sorted, descending, limit] = [columns[0], columns[0]?.style === "date", FIRST_ROWS];
  let [haystack, found] = [null, []];

  const heads = columns.map((column) => {
    const button = element("button", { type: "button" }, column.label);
    button.onclick = () => {
      descending = sorted === column ? !descending : column.style === "numeric" || column.style === "date";
      sorted = column;
      update();
    };
    return element("th", { scope: "col", class: column.style }, button);
  });
  figure.querySelector("table").append(element("thead", {}, element("tr", {}, heads)), body);

  const fill = () => {
    const rows = found.slice(0, limit).map((position) =>
      element("tr", { "data-run": view.runs.run_id[position] }, columns.map((column) =>
        element("td", { class: cellStyle(column.style, column.values[position]) }, column.show(position)))));
    body.replaceChildren(...(rows.length ? rows : [nothing(columns.length, "No run matches.")]));
    figure.querySelector("output").textContent = `Showing ${whole(rows.length)} of ${counted(found.length, "run")}`;
    more.hidden = found.length <= limit;
  };

  const update = () => {
    const query = view.get("q") ?? "";
    if (search.value !== query) search.value = query;
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) {
      haystack ??= view.runs.run_id.map((_, position) =>
        [...SEARCHED.map((name) => view.runs[name][position]), ...view.flags(position)].join("\n").toLowerCase());
    }
    found = view.visible.filter((position) => words.every((word) => haystack[position].includes(word)));
    const values = sorted?.values;
    const order = sorted?.style === "numeric" || sorted?.style === "date" ? (a, b) => a - b : collator.compare;
    // Unknown values come last in both directions.
    found.sort((a, b) =>
      values[a] == null || values[b] == null
        ? (values[a] == null) - (values[b] == null)
        : (descending ? -1 : 1) * (order(values[a], values[b]) || a - b));
    heads.forEach((head, index) => (head.ariaSort = columns[index] !== sorted ? null : descending ? "descending" : "ascending"));
    limit = FIRST_ROWS;
    fill();
  };

  search.oninput = () => view.set({ q: search.value || null });
  more.onclick = () => {
    limit += MORE_ROWS;
    fill();
  };
  view.on(["filter", "q"], update);
  update();
}

/** A grid is one stop for the Tab key; the arrow keys move inside it. */
function gridKeys(table) {
  table.querySelector("button")?.setAttribute("tabindex", "0");
  table.onkeydown = (event) => {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    let cell = event.target.closest("td");
    if (!move || !cell) return;
    event.preventDefault();
    do cell = table.rows[cell.parentElement.rowIndex + move[0]]?.cells[cell.cellIndex + move[1]];
    while (cell && !cell.querySelector("button"));
    cell?.querySelector("button").focus();
  };
}
