// The two dialogs: the rows behind a number, and over it one run. Each is open while its choice is in the URL.

/** Escape, a click outside and the button that this returns all leave the dialog. */
function closable(view, dialog, choice) {
  const close = () => view.close(choice);
  dialog.oncancel = (event) => {
    event.preventDefault();
    close();
  };
  dialog.onclose = () => !dialog.open && close();
  dialog.onclick = (event) => {
    const box = dialog.getBoundingClientRect();
    const outside = event.clientX < box.left || event.clientX > box.right || event.clientY < box.top || event.clientY > box.bottom;
    if (event.target === dialog && outside) close();
  };
  dialog.querySelector(".close").onclick = close;
}

function rowsDialog(view, dialog, sources) {
  const stored = once(async () => JSON.parse(await unpack("rows")));
  const listed = async (key) => {
    const [, block, group] = key.match(/^group-(\d+)-(\d+)$/) ?? [];
    const labels = view.data.groups[block]?.labels[group];
    if (labels) {
      const members = view.visible.filter((position) => view.runs[`group${block}`][position] === +group);
      return { of: "runs", title: present(labels).join(" · "), members, filtered: true };
    }
    const rows = /^\d+$/.test(key) && (await stored())[key];
    let row = 0;
    return rows && { ...rows, members: rows.gaps.map((gap) => (row += gap)) };
  };

  let [shown, list] = [null, null];
  const update = async () => {
    const key = view.get("rows");
    if (key != null && key === shown) return list.update();
    const rows = key != null && (await listed(key));
    const source = rows && (await sources[rows.of]());
    if (view.get("rows") !== key) return;
    shown = rows ? key : null;
    if (!rows) return dialog.open && dialog.close();
    dialog.ariaLabel = dialog.querySelector("h2").textContent = rows.title;
    dialog.querySelector(".about").replaceChildren(...present([
      `${source.describe(rows.members)}. `,
      view.sampled && "These are from the page's sample of the runs; the number counts them all. ",
      rows.absent > 0 && `${whole(rows.absent)} more are counted but are not in this page. `,
      view.filtering && (rows.filtered ? "The page's filters apply." : "Like the number, this list is of all runs, whatever the page's filters."),
    ]));
    list = new RowList(view, dialog.querySelector(".list"), source, { scope: "rows", first: 25, members: () => rows.members, fixed: true });
    await list.update();
    showTip(null);
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
  };

  closable(view, dialog, "rows");
  document.addEventListener("click", (event) => {
    const number = event.target.closest("[data-rows]");
    if (number) view.set({ rows: number.dataset.rows }, { opens: "rows" });
  });
  view.on(["rows"], update);
  return update();
}

function runDialog(view, dialog) {
  const [previous, next] = dialog.querySelectorAll(".steps button");

  const detailsOf = async (position) => {
    const chunk = await view.chunk(view.chunkOf(position));
    const own = (table) =>
      (table?._position ?? []).flatMap((held, row) =>
        held === position ? [Object.fromEntries(Object.entries(table).map(([name, column]) => [name, column[row]]))] : []);
    return chunk && Object.fromEntries(Object.entries(chunk).map(([name, table]) => [name, own(table)]));
  };

  /** Next and Previous follow the list that the run was opened from, or else the runs in their order. */
  const offerSteps = (position, finding) => {
    const here = (step) => step.position === position && (step.finding == null || step.finding === finding);
    const steps = view.steps?.some(here) ? view.steps : (view.visible.includes(position) ? view.visible : view.all).map((other) => ({ position: other }));
    const at = steps.findIndex(here);
    dialog.querySelector(".steps").hidden = steps.length < 2;
    dialog.querySelector(".steps span").textContent = `${steps[at].finding == null ? "Run" : "Finding"} ${whole(at + 1)} of ${whole(steps.length)}`;
    for (const [control, step] of [[previous, steps[at - 1]], [next, steps[at + 1]]]) {
      // Not `disabled`, which would take the focus away at the end of the list.
      control.ariaDisabled = String(!step);
      control.onclick = () => step && view.set({ run: view.runs.run_id[step.position], "run.finding": step.finding }, { replace: true });
    }
  };

  let turn;
  const update = async () => {
    const mine = (turn = Symbol());
    const position = view.positions.get(view.get("run"));
    if (position == null) return dialog.open && dialog.close();
    const finding = view.get("run.finding") == null ? null : +view.get("run.finding");
    offerSteps(position, finding);
    const details = await detailsOf(position);
    if (mine !== turn) return;
    showTip(null);
    dialog.ariaLabel = view.title(position);
    dialog.querySelector("h2").replaceChildren(...present([view.title(position), view.flags(position).map(flag)]));
    dialog.querySelector(".body").replaceChildren(...present(runBody(view, position, details)));
    if (!dialog.open) dialog.showModal();
    dialog.scrollTop = 0;
    const wanted = dialog.querySelector(`.finding[data-row="${finding}"]`);
    if (!wanted) return;
    wanted.classList.add("current");
    const box = wanted.getBoundingClientRect();
    const [below, room] = [box.bottom - dialog.getBoundingClientRect().bottom, box.top - dialog.querySelector("header").getBoundingClientRect().bottom];
    dialog.scrollTop = Math.min(below + 24, room - 8);
  };

  closable(view, dialog, "run");
  dialog.onkeydown = (event) => {
    const plain = !event.altKey && !event.metaKey && !event.ctrlKey && !event.shiftKey && !event.target.closest("pre, .scroll");
    if (plain) ({ ArrowLeft: previous, ArrowRight: next })[event.key]?.click();
  };
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-run]");
    if (!link || !view.positions.has(link.dataset.run)) return;
    const ids = new Set([...(link.closest("table") ?? link.parentElement).querySelectorAll("[data-run]")].map((node) => node.dataset.run));
    const step = (id) => ({ position: view.positions.get(id) });
    view.openRun(step(link.dataset.run), [...ids].filter((id) => view.positions.has(id)).map(step));
  });
  view.on(["run"], update);
  return update();
}
