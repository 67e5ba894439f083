// Start the page. `data-ready` on the root goes from "usable" through "chart" to "complete".

const root = document.documentElement;
const view = new View(JSON.parse(await unpack("data")));
const each = (selector, start) => document.querySelectorAll(selector).forEach((node) => start(node));

each(".filters", (form) => filterBar(view, form));
each("[data-setting]", (group) => settingSwitch(view, group));
each(".lanes", (figure) => new Lanes(view, figure));
each(".groups", (figure) => groupMeans(view, figure));
each(".run-list", (figure) => runList(view, figure));
each("table.grid", gridKeys);
each("nav a", (link) => {
  // The fragment holds the filters, so a link in the contents must not replace it.
  link.onclick = (event) => {
    event.preventDefault();
    const section = document.getElementById(link.getAttribute("href").slice(1));
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  };
});

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const retheme = () => view.dispatchEvent(new Event("theme"));
systemDark.onchange = retheme;
document.querySelector(".theme").onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
  root.dataset.theme = dark ? "light" : "dark";
  retheme();
};
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    view.printing = root.classList.toggle("printing", name === "beforeprint");
    retheme();
  });
}

await runDialog(view, document.querySelector("dialog.run"));
root.dataset.ready = "usable";
await charts(view);
root.dataset.ready = "complete";
