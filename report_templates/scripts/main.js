// Start the page. `data-ready` on the root goes from "usable" through "chart" to "complete".

const root = document.documentElement;
const view = new View(JSON.parse(await unpack("data")));
const runsPlace = document.querySelector(".run-list");
const sources = {
  runs: once(() => runSource(view, runsPlace ? view.lanesOf(runsPlace) : [])),
  findings: once(() => findingSource(view)),
};

each(".theme", (toggle) => themeSwitch(view, toggle));
each(".rail", (rail) => filterMenus(view, rail));
each(".slice", (note) => sliceNote(view, note));
each("[data-setting]", (group) => settingSwitch(view, group));
each("main table", oneTabStop);
each(".lanes", (figure) => new Lanes(view, figure));
each(".groups", (figure) => groupMeans(view, figure));
each(".run-list .list", (node) => runList(view, node, sources.runs()));
each(".rail", (rail) => contents(view, rail));
await rowsDialog(view, document.querySelector("dialog.rows"), sources);
await runDialog(view, document.querySelector("dialog.run"));
root.dataset.ready = "usable";

await pause();
for (const node of document.querySelectorAll(".finding-list .list")) await findingList(view, node, await sources.findings());
await charts(view);
root.dataset.ready = "complete";
