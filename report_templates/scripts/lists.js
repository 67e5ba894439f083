// A list to search, filter, sort and save. It shows runs or findings, in the page or in a dialog.
//
// A source (see sources.js) describes the rows, which are numbers. Its `columns` are lists of fields: the first
// is the cell's text, and the others stand under it. A field has a `key`, a `label` and `value(row)`.

const MORE_ROWS = 50;

class RowList {
  /** `members()` gives the rows to choose from. The choices are kept in the URL as `SCOPE.q`, `SCOPE.sort`... */
  constructor(view, node, source, { scope, members, first, fixed = false }) {
    Object.assign(this, { view, node, source, scope, members, first, replace: fixed });
    // A dialog's rows never change, so it leaves out the fields that none of them has.
    const isKnown = (field) => !fixed || members().some((row) => field.value(row) != null);
    this.columns = source.columns.map((fields) => fields.filter(isKnown)).filter((fields) => fields.length);
    this.fields = this.columns.flat();
    this.search = element("input", { type: "search", placeholder: source.searchHint, "aria-label": `Search the ${source.noun}s` });
    this.search.oninput = () => this.type("q", this.search.value);
    this.facets = source.facets.map((field) => this.facet(field));
    this.body = element("tbody");
    this.table = element("table", {}, element("thead", {}, element("tr", {}, this.columns.map((fields) => this.heading(fields)))), this.body);
    this.output = element("output", { "aria-live": "polite" });
    this.clear = button("Clear", () => this.reset(), { class: "link" });
    this.more = button("Show more", () => this.showMore());
    const save = button("Save as CSV", async () => saveCsv(`${source.noun}s.csv`, await source.records(this.found)));
    node.replaceChildren(
      element("div", { class: "list-tools" }, this.search, this.facets.map((facet) => facet.control)),
      element("div", { class: "scroll", role: "region", "aria-label": `${sentenceCase(source.noun)}s` }, this.table),
      element("p", { class: "list-foot" }, element("span", { class: "quiet" }, this.output, " ", this.clear), this.more, save),
    );
    this.body.onclick = (event) => {
      const row = event.target.closest("tr[data-row]");
      if (row) view.openRun(source.step(+row.dataset.row), this.found.map(source.step));
    };
  }

  /** The list of runs has the short names, `q` and `sort`. */
  name(choice) {
    return this.scope ? `${this.scope}.${choice}` : choice;
  }

  get(choice) {
    return this.view.get(this.name(choice));
  }

  set(choice, value, replace = this.replace) {
    this.view.set({ [this.name(choice)]: value }, { replace });
  }

  /** Only the first letter typed is a step in the history. */
  type(choice, text) {
    this.set(choice, text || null, this.replace || this.get(choice) != null);
  }

  reset() {
    const names = ["q", ...this.facets.map(({ field }) => field.key)].map((choice) => [this.name(choice), null]);
    this.view.set(Object.fromEntries(names), { replace: this.replace });
    this.search.focus({ preventScroll: true });
  }

  facet(field) {
    const about = { "data-facet": field.key, "aria-label": field.label };
    if (field.typed) {
      const control = element("input", { ...about, type: "search", placeholder: `${field.label} contains` });
      control.oninput = () => this.type(field.key, control.value);
      return { field, control, test: (wanted) => (row) => field.value(row)?.toLowerCase().includes(wanted.toLowerCase()) };
    }
    const control = element("select", about);
    control.onchange = () => this.set(field.key, menuChoice(control));
    return { field, control, test: (wanted) => (row) => field.value(row) === (wanted || null) };
  }

  heading(fields) {
    const buttons = fields.map((field) => {
      const sort = () => {
        const descending = this.sorted === field ? !this.descending : Boolean(field.numeric);
        this.set("sort", `${descending ? "-" : ""}${field.key}`);
      };
      return button(field.label, sort, { "data-sort": field.key });
    });
    return element("th", { scope: "col", class: fields[0].style }, buttons);
  }

  async update() {
    const turn = (this.turn = Symbol());
    const query = this.get("q") ?? "";
    if (this.search.value !== query) this.search.value = query;
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const texts = words.length ? await this.source.texts() : null;
    if (turn !== this.turn) return;
    const members = this.members();
    const searched = texts ? members.filter((row) => words.every((word) => texts[row].includes(word))) : members;
    const tests = new Map(this.facets.flatMap(({ field, test }) => (this.get(field.key) == null ? [] : [[field, test(this.get(field.key))]])));
    const passing = (ignored) => [...tests].reduce((rows, [field, test]) => (field === ignored ? rows : rows.filter(test)), searched);
    for (const facet of this.facets) this.fillFacet(facet, members, passing(facet.field));
    this.clear.hidden = !words.length && !tests.size;
    this.found = this.inOrder(passing(null));
    this.limit = this.first;
    this.fill();
  }

  fillFacet({ field, control }, members, rows) {
    const chosen = this.get(field.key);
    const values = [...tally(members, field.value).keys()];
    control.hidden = values.length < 2 && chosen == null;
    if (!field.typed) {
      values.sort((a, b) => (a == null) - (b == null) || ordering(field)(a, b));
      fillMenu(control, field.label, values, tally(rows, field.value), chosen, field.word ?? brief);
    } else if (control.value !== (chosen ?? "")) {
      control.value = chosen ?? "";
    }
  }

  inOrder(rows) {
    const choice = this.get("sort") ?? this.source.sort;
    this.descending = choice.startsWith("-");
    const field = (this.sorted = this.fields.find(({ key }) => key === choice.replace(/^-/, "")));
    each("[data-sort]", (node) => (node.dataset.order = node.dataset.sort !== field?.key ? "" : this.descending ? "descending" : "ascending"), this.table);
    each("th", (head) => (head.ariaSort = head.querySelector('[data-order$="ing"]')?.dataset.order ?? null), this.table);
    if (!field) return rows;
    const [order, sign] = [ordering(field), this.descending ? -1 : 1];
    // Unknown values come last in both directions.
    return rows.toSorted((first, second) => {
      const [a, b] = [field.value(first), field.value(second)];
      return a == null || b == null ? (a == null) - (b == null) : sign * (order(a, b) || first - second);
    });
  }

  fill() {
    const shown = (field, row) => (field.show ? field.show(row) : field.value(row));
    const cell = ([field, ...under], row) =>
      element("td", { class: field.style + (field.value(row) == null ? " missing" : "") },
        shown(field, row) ?? "–", under.map((other) => element("small", {}, shown(other, row))));
    const rows = this.found.slice(0, this.limit).map((row) => element("tr", { "data-row": row }, this.columns.map((fields) => cell(fields, row))));
    this.body.replaceChildren(...(rows.length ? rows : [nothing(this.columns.length, `No ${this.source.noun} matches.`)]));
    oneTabStop(this.table);
    this.output.textContent = `Showing ${whole(rows.length)} of ${this.source.describe(this.found)}${this.view.sampled ? " in the sample" : ""}`;
    this.more.hidden = this.found.length <= this.limit;
  }

  showMore() {
    const next = this.limit;
    this.limit += MORE_ROWS;
    this.fill();
    this.body.rows[next].querySelector("button").focus({ preventScroll: true });
  }
}

function ordering({ numeric, levels }) {
  if (levels) return (a, b) => levels.indexOf(a) - levels.indexOf(b);
  return numeric ? (a, b) => a - b : collator.compare;
}

/** A spreadsheet runs a text that starts like a formula, so such a text gets an apostrophe in front. */
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const guarded = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return `"${guarded.replaceAll('"', '""')}"`;
}

function saveCsv(name, { header, rows }) {
  const lines = [header, ...rows].map((row) => `${row.map(csvField).join(",")}\r\n`);
  // Without the byte order mark, Excel reads the file in the system's legacy encoding.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
