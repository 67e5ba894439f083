// The rail beside the page, which is a bar above it on a narrow screen: the contents and the filters.

function contents(view, rail) {
  const links = [...rail.querySelectorAll("nav a")];
  const sections = links.map((link) => document.getElementById(link.getAttribute("href").slice(1)));
  links.forEach((link, index) => {
    link.onclick = (event) => {
      event.preventDefault();
      goTo(view, sections[index]);
    };
  });
  const mark = () => {
    const atEnd = scrollY > 0 && scrollY + innerHeight >= root.scrollHeight - 2;
    const passed = sections.findLastIndex((section) => section.getBoundingClientRect().top < innerHeight / 3);
    const current = atEnd ? links.length - 1 : Math.max(passed, 0);
    links.forEach((link, index) => (link.ariaCurrent = index === current ? "true" : null));
    rail.querySelector('[data-panel="contents"] span').textContent = links[current].textContent;
  };
  addEventListener("scroll", mark, { passive: true });
  mark();

  each("[data-panel]", (toggle) => {
    toggle.onclick = () => showPanel(rail.dataset.open === toggle.dataset.panel ? "" : toggle.dataset.panel);
  }, rail);
  addEventListener("pointerdown", (event) => rail.contains(event.target) || showPanel(""));
  rail.onkeydown = (event) => {
    if (event.key !== "Escape") return;
    rail.querySelector('[aria-expanded="true"]')?.focus({ preventScroll: true });
    showPanel("");
  };
}

function showPanel(name) {
  document.querySelector(".rail").dataset.open = name;
  each("[data-panel]", (toggle) => (toggle.ariaExpanded = String(toggle.dataset.panel === name)));
}

/** Scroll to a part of the page, as a step that Back undoes. The fragment holds the filters, so it stays. */
function goTo(view, part) {
  view.set({});
  showPanel("");
  part.scrollIntoView();
  part.focus({ preventScroll: true });
}

function filterMenus(view, rail) {
  const form = rail.querySelector(".filters");
  const menus = FILTERS.flatMap((name) => {
    const known = [...new Set(view.cells[name])].filter((value) => value != null);
    if (known.length < (name === "reviewer" ? 2 : 1)) return [];
    const select = element("select", { name, "aria-label": sentenceCase(view.noun(name)) });
    select.onchange = () => view.set({ [name]: menuChoice(select) });
    return [{ name, select, values: [...known.sort(collator.compare), null] }];
  });
  form.querySelector(".filter-fields").append(...menus.map((menu) => menu.select));
  form.hidden = rail.querySelector('[data-panel="filters"]').hidden = !menus.length;
  form.onreset = (event) => {
    event.preventDefault();
    view.set(Object.fromEntries(FILTERS.map((name) => [name, null])));
    menus[0]?.select.focus({ preventScroll: true });
  };

  const update = () => {
    for (const { name, select, values } of menus) {
      const all = name === "tenant" ? "All repositories" : `All ${view.noun(name)}s`;
      const counts = tally(view.passing(view.cells, view.allCells, name), (cell) => view.cells[name][cell], (cell) => view.runsIn(cell));
      fillMenu(select, all, values, counts, view.get(name));
    }
    const total = counted(view.count(view.allCells), "run");
    form.querySelector("output").textContent = view.filtering ? `${whole(view.count(view.visibleCells))} of ${total}` : total;
    form.querySelector("button").hidden = !view.filtering;
    document.body.classList.toggle("filtering", view.filtering);
    const chips = view.filters.map((name) =>
      button([filterText(view, name), " ×"], () => view.set({ [name]: null }), { "aria-label": `Remove the filter ${filterText(view, name)}` }));
    const toVerdict = view.filtering && button("Verdict for these runs", () => goTo(view, document.querySelector(".slice")), { class: "link" });
    rail.querySelector(".chips").replaceChildren(...present([chips, toVerdict]));
  };
  view.on(["filter"], update);
  update();
}

const filterText = (view, name) => `${view.noun(name)} ${brief(view.get(name)) || "unknown"}`;
const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

/** Above the answer while a filter is on: what is known of the verdict for these runs, and how to get it. */
function sliceNote(view, note) {
  const update = () => {
    note.hidden = !view.filtering;
    if (note.hidden) return;
    const { command, verdicts, renamedArms } = view.data.slices;
    // An arm that Daydream named has no column to select by, and one arm alone has no verdict.
    const selectable = view.visibleCells.length > 0 && !renamedArms.includes(view.get("reviewer"));
    const known = view.filters.length === 1 ? verdicts.filter(({ label, value }) => view.get(label) === value) : [];
    const where = view.filters.map((name) => `--where ${shellWord(`${name}=${view.get(name)}`)}`);
    note.replaceChildren(...present([
      element("h2", {}, `Filtered to ${view.filters.map((name) => filterText(view, name)).join(", ")}`),
      known.length > 0 && element("ul", { class: "bullets" }, known.map(({ about, text }) => element("li", {}, about && element("b", {}, `${about}. `), text))),
      element("p", {},
        `${whole(view.count(view.visibleCells))} of ${counted(view.count(view.allCells), "run")} pass. The lanes and lists follow the filters; `,
        "whatever is marked “all runs”, like the verdicts below, does not. ",
        selectable && (command
          ? "For the whole report on these runs alone:"
          : "The author of this copy can make the report on these runs alone, with --where.")),
      command && selectable && element("pre", {}, element("code", {}, [command, ...where].join(" "))),
    ]));
  };
  view.on(["filter"], update);
  update();
}

function settingSwitch(view, group) {
  const name = group.dataset.setting;
  const update = () => {
    for (const option of group.children) option.ariaPressed = String(option.value === (view.get(name) ?? ""));
  };
  for (const option of group.children) option.onclick = () => view.set({ [name]: option.value || null });
  view.on([name], update);
  update();
}

/** The theme is the reader's own, so the browser keeps it and a link does not. */
function themeSwitch(view, toggle) {
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const retheme = () => view.dispatchEvent(new Event("theme"));
  const stored = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // A sandboxed preview has no storage.
    }
  };
  const kept = stored((storage) => storage.getItem("daydream-theme"));
  if (kept) root.dataset.theme = kept;
  systemDark.onchange = retheme;
  toggle.onclick = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
    root.dataset.theme = dark ? "light" : "dark";
    stored((storage) => storage.setItem("daydream-theme", root.dataset.theme));
    retheme();
  };
  let folded = [];
  for (const name of ["beforeprint", "afterprint"]) {
    addEventListener(name, () => {
      view.printing = root.classList.toggle("printing", name === "beforeprint");
      // Paper cannot be unfolded, so what stands folded only to shorten the page is printed.
      if (view.printing) folded = [...document.querySelectorAll("details.printed:not([open])")];
      for (const details of folded) details.open = view.printing;
      retheme();
    });
  }
}
