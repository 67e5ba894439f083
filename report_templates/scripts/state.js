// What the reader has chosen. It lives in the URL's fragment, so a link carries it: `#tenant=shop&scale=fit`.
// A label with an empty value, `#prompt=`, means the runs where it is unknown.

const FILTERS = ["tenant", "mode", "model", "prompt", "release", "reviewer"];

class View extends EventTarget {
  constructor(data) {
    super();
    this.data = data;
    this.runs = data.runs;
    this.size = data.runs.run_id.length;
    this.positions = new Map(data.runs.run_id.map((id, position) => [id, position]));
    this.read();
    addEventListener("hashchange", () => this.read());
  }

  read() {
    this.choices = new URLSearchParams(location.hash.slice(1));
    this.refilter();
    for (const name of ["q", "run"]) this.dispatchEvent(new Event(name));
  }

  get(name) {
    return this.choices.get(name);
  }

  /** Change some choices; null removes one. Listeners hear "filter", or else the choice's own name. */
  set(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value == null) this.choices.delete(name);
      else this.choices.set(name, value);
    }
    try {
      history.replaceState(null, "", `#${this.choices}`);
    } catch {
      // A sandboxed preview forbids this. The page works without it.
    }
    const names = Object.keys(changes);
    if (names.some((name) => FILTERS.includes(name))) this.refilter();
    else for (const name of names) this.dispatchEvent(new Event(name));
  }

  on(names, listener) {
    for (const name of names) this.addEventListener(name, listener);
  }

  refilter() {
    const tests = FILTERS.filter((name) => this.choices.has(name)).map((name) => [this.runs[name], this.get(name) || null]);
    this.filtering = tests.length > 0;
    this.visible = [];
    for (let position = 0; position < this.size; position++) {
      if (tests.every(([column, wanted]) => column[position] === wanted)) this.visible.push(position);
    }
    this.dispatchEvent(new Event("filter"));
  }

  lanesOf(figure) {
    return JSON.parse(figure.dataset.lanes).map((index) => ({ ...this.data.lanes[index], values: this.runs[`lane${index}`] }));
  }

  title(position) {
    return this.runs.title[position] ?? this.runs.case_id[position] ?? this.runs.run_id[position];
  }

  /** Warnings that go wherever the run is named. */
  flags(position) {
    const status = this.runs.status[position];
    return present([status !== "complete" && status, this.runs.isolated[position] === false && "not isolated"]);
  }
}

function filterBar(view, form) {
  const fields = [];
  for (const name of FILTERS) {
    const counts = new Map();
    for (const value of view.runs[name]) counts.set(value, (counts.get(value) ?? 0) + 1);
    const known = [...counts.keys()].filter((value) => value != null);
    if (known.length < (name === "reviewer" ? 2 : 1)) continue;
    const values = [...known.sort(new Intl.Collator("en", { numeric: true }).compare), null];
    const options = values.map((value) => new Option(`${value ?? "unknown"} (${whole(counts.get(value) ?? 0)})`, `=${value ?? ""}`));
    const select = element("select", { name, "aria-label": sentenceCase(name) }, new Option(`All ${name}s`, ""), options);
    select.onchange = () => view.set({ [name]: select.value ? select.value.slice(1) : null });
    fields.push(select);
  }
  form.firstElementChild.append(...fields);
  form.hidden = !fields.length;
  document.body.classList.toggle("unfiltered", !fields.length);
  form.onreset = (event) => {
    event.preventDefault();
    view.set(Object.fromEntries(FILTERS.map((name) => [name, null])));
    fields[0]?.focus();
  };

  const update = () => {
    for (const select of fields) {
      const chosen = view.get(select.name);
      select.value = chosen == null ? "" : `=${chosen}`;
      select.classList.toggle("chosen", chosen != null);
    }
    const total = counted(view.size, "run");
    form.querySelector("output").textContent = view.filtering ? `${whole(view.visible.length)} of ${total}` : total;
    form.querySelector("button").hidden = !view.filtering;
    document.body.classList.toggle("filtering", view.filtering);
  };
  view.on(["filter"], update);
  update();
}

function settingSwitch(view, group) {
  const name = group.dataset.setting;
  const update = () => {
    for (const button of group.children) button.ariaPressed = String(button.value === (view.get(name) ?? ""));
  };
  for (const button of group.children) button.onclick = () => view.set({ [name]: button.value || null });
  view.on([name, "filter"], update);
  update();
}
