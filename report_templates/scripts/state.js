// What the reader has chosen. It lives in the URL's fragment, so a link carries it: `#tenant=shop&scale=fit`.
// A label with an empty value, `#prompt=`, means the runs where it is unknown. A choice is a step in the
// browser's history, so Back undoes it.

const FILTERS = ["tenant", "mode", "model", "prompt", "release", "reviewer"];

class View extends EventTarget {
  constructor(data) {
    super();
    this.data = data;
    this.runs = data.runs;
    this.size = data.runs.run_id.length;
    this.all = data.runs.run_id.map((_, position) => position);
    this.positions = new Map(data.runs.run_id.map((id, position) => [id, position]));
    // Counts and means are added up from cells. Where the page holds every run, each run is a cell. Beside a
    // sample, a cell has the totals of all the runs that share its labels.
    this.sampled = data.totals != null;
    this.cells = data.totals ?? data.runs;
    this.allCells = this.cells.on_timeline.map((_, cell) => cell);
    this.choices = new URLSearchParams(location.hash.slice(1));
    this.chunks = new Map();
    this.refilter();
    for (const name of ["popstate", "hashchange"]) {
      addEventListener(name, () => {
        this.leaving = false;
        this.adopt(new URLSearchParams(location.hash.slice(1)));
      });
    }
  }

  get(name) {
    return this.choices.get(name);
  }

  /**
   * Change some choices; null removes one. With `replace` it is no new step in the history. `opens` names the
   * dialog that this step opens, so that closing the dialog can go back.
   */
  set(changes, { replace = false, opens = null } = {}) {
    const choices = new URLSearchParams(this.choices);
    for (const [name, value] of Object.entries(changes)) {
      if (value == null) choices.delete(name);
      else choices.set(name, value);
    }
    try {
      if (replace) history.replaceState(history.state, "", `#${choices}`);
      else history.pushState({ opens }, "", `#${choices}`);
    } catch {
      // A sandboxed preview forbids this. The page works without it.
    }
    if (Object.keys(changes).some((name) => FILTERS.includes(name))) keepingPlace(() => this.adopt(choices));
    else this.adopt(choices);
  }

  /** Leave the dialog of the choice `name`, and drop the choices that belong to it, such as `rows.sort`. */
  close(name) {
    if (this.leaving || !this.choices.has(name)) return;
    if (history.state?.opens === name) {
      this.leaving = true;
      return history.back();
    }
    const own = [...this.choices.keys()].filter((key) => key === name || key.startsWith(`${name}.`));
    this.set(Object.fromEntries(own.map((key) => [key, null])), { replace: true });
  }

  /** Listeners hear "filter", and the name of every other choice that changed, up to its first dot. */
  adopt(choices) {
    const before = this.choices;
    this.choices = choices;
    const changed = [...before.keys(), ...choices.keys()].filter((name) => before.get(name) !== choices.get(name));
    if (changed.some((name) => FILTERS.includes(name))) this.refilter();
    for (const name of new Set(changed.map((key) => key.split(".")[0]))) this.dispatchEvent(new Event(name));
  }

  on(names, listener) {
    for (const name of names) this.addEventListener(name, listener);
  }

  /** Those `rows` of the runs or of the cells that pass the filters, leaving the filter `ignored` aside. */
  passing(table, rows, ignored = null) {
    const tests = this.filters.filter((name) => name !== ignored).map((name) => [table[name], this.get(name) || null]);
    return tests.length ? rows.filter((row) => tests.every(([column, wanted]) => column[row] === wanted)) : rows;
  }

  runsIn(cell) {
    return this.sampled ? this.cells.runs[cell] : 1;
  }

  count(cells) {
    return cells.reduce((sum, cell) => sum + this.runsIn(cell), 0);
  }

  /** A lane's mean over the runs of some cells, and how many of them have a value. */
  mean({ column }, cells) {
    const [means, counts] = [this.cells[column], this.cells[`${column}_count`]];
    let [sum, count] = [0, 0];
    for (const cell of cells) {
      if (means[cell] == null) continue;
      const weight = counts?.[cell] ?? 1;
      sum += weight * means[cell];
      count += weight;
    }
    return { mean: count ? sum / count : null, count };
  }

  refilter() {
    this.filters = FILTERS.filter((name) => this.choices.has(name) && name in this.cells);
    this.filtering = this.filters.length > 0;
    this.visible = this.passing(this.runs, this.all);
    this.visibleCells = this.passing(this.cells, this.allCells);
    this.dispatchEvent(new Event("filter"));
  }

  /** Open a run. `steps` gives the runs, or findings, that Next and Previous then walk through. */
  openRun(step, steps = null) {
    this.steps = steps;
    this.set({ run: this.runs.run_id[step.position], "run.finding": step.finding }, { opens: "run" });
  }

  /** The tables of one compressed chunk of findings and reasons, or null if it was left out of the page. */
  chunk(index) {
    if (!this.chunks.has(index)) this.chunks.set(index, payload(`details-${index}`) && unpack(`details-${index}`).then(JSON.parse));
    return this.chunks.get(index);
  }

  chunkOf(position) {
    return Math.floor((this.size - 1 - position) / this.data.chunk);
  }

  /** What a filter is called in a sentence. */
  noun(name) {
    return { tenant: "repository", reviewer: this.data.reviewerLabel }[name] ?? name;
  }

  lanesOf(figure) {
    return JSON.parse(figure.dataset.lanes).map((index) => ({ ...this.data.lanes[index], column: `lane${index}`, values: this.runs[`lane${index}`] }));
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

/** Make a change that alters the height of things above, while what the reader is looking at stays put. */
function keepingPlace(change) {
  const inView = (node) => node.getBoundingClientRect().bottom > innerHeight / 4;
  const anchor = scrollY > 0 && [...document.querySelectorAll("main > section > :not(.whole)")].find(inView);
  const top = anchor && anchor.getBoundingClientRect().top;
  change();
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}
