// The table of means by group, which follows the filters, and the keyboard in every table.

const nothing = (columns, text) => element("tr", {}, element("td", { colspan: columns, class: "missing" }, text));
const textStyle = (text) => (text == null ? "text missing" : text.length > 24 ? "text long" : "text");

function groupMeans(view, figure) {
  const lanes = view.lanesOf(figure);
  const { labels, small, headings, cases: allCases } = view.data.groups[figure.dataset.groups];
  const groupOf = view.cells[`group${figure.dataset.groups}`];
  const table = figure.querySelector("table");
  const numeric = { class: "numeric", scope: "col" };
  const head = element("tr", {},
    headings.map((heading, index) => element("th", { scope: "col", class: index === 0 && "name" }, heading)),
    element("th", numeric, "Runs"),
    lanes.map((lane) => element("th", numeric, lane.label)));

  /** Beside a sample, the cases are known only for whole groups. */
  const casesIn = (cells, group) => {
    if (view.sampled) return view.filtering ? null : allCases[group];
    return new Set(cells.map((position) => view.runs.case_id[position] ?? position)).size;
  };

  const row = (cells, group) => {
    const [runs, cases] = [view.count(cells), casesIn(cells, group)];
    const exposed = cells.some((cell) => view.cells.isolated[cell] === false);
    const means = lanes.map((lane) => {
      const { mean, count } = view.mean(lane, cells);
      return element("td", { class: count ? "numeric" : "numeric missing" }, formatted(mean, lane.format), element("small", {}, `n = ${whole(count)}`));
    });
    const opener = { type: "button", class: "count", "data-rows": `group-${figure.dataset.groups}-${group}` };
    return element("tr", {},
      labels[group].map((label, index) => element("td", { class: `${textStyle(label)}${index ? "" : " name"}` }, label ?? "unknown",
        index === 0 && element("small", {}, (cases ?? runs) < small && flag("small"), exposed && flag("not isolated")))),
      element("td", { class: "numeric" }, element("button", opener, whole(runs)), cases != null && element("small", {}, counted(cases, "case"))),
      means);
  };

  const update = () => {
    const members = labels.map(() => []);
    for (const cell of view.visibleCells) members[groupOf[cell]]?.push(cell);
    const rows = present(members.map((cells, group) => cells.length > 0 && row(cells, group)));
    table.replaceChildren(
      element("thead", {}, head),
      element("tbody", {}, rows.length ? rows : nothing(lanes.length + headings.length + 1, "No run matches the filters.")),
    );
    oneTabStop(table);
  };
  view.on(["filter"], update);
  update();
}

/** A table's body is one stop for the Tab key, and the arrow keys move between its buttons. */
function oneTabStop(table) {
  const buttons = table.querySelectorAll("tbody button");
  if (!buttons.length) return;
  buttons.forEach((node, index) => (node.tabIndex = index ? -1 : 0));
  table.parentElement.removeAttribute("tabindex");
  table.onkeydown = (event) => {
    const move = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
    let cell = event.target.closest("td");
    if (!move || !cell) return;
    event.preventDefault();
    do cell = table.rows[cell.parentElement.rowIndex + move[0]]?.cells[cell.cellIndex + move[1]];
    while (cell && !cell.querySelector("button"));
    if (cell?.tagName !== "TD") return;
    event.target.tabIndex = -1;
    Object.assign(cell.querySelector("button"), { tabIndex: 0 }).focus({ preventScroll: true });
    // The heading and the names of the rows stay in view, and must not cover the cell.
    const name = cell.parentElement.querySelector(".name");
    table.parentElement.style.scrollPadding = `${table.tHead.offsetHeight + 4}px 0 0 ${name && name !== cell ? name.offsetWidth + 4 : 0}px`;
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
}
