// Plotly charts. The library is unpacked after the rest of the page works, since it is most of the file.

const NARROW = 440;
const pause = () => new Promise((resume) => setTimeout(resume));

async function charts(view) {
  const places = [...document.querySelectorAll("[data-figure]")];
  if (!places.length) return;
  const source = await unpack("plotly");
  await pause();
  document.head.append(element("script", {}, source));

  const draw = (place) => {
    const width = place.clientWidth;
    const look = `${width} ${colour("paper")}`;
    if (!width || place.look === look || place.closest("details:not([open])")) return;
    const first = !place.look;
    place.look = look;
    const themed = JSON.stringify(view.data.figures[place.dataset.figure]).replace(/"var\(--([\w-]+)\)"/g, (token, role) => (colour(role) ? `"${colour(role)}"` : token));
    const figure = JSON.parse(themed);
    fitLabels(figure, width);
    const config = { displayModeBar: false, showTips: false };
    const drawn = Plotly.react(place, { ...figure, layout: { ...figure.layout, width }, config });
    if (first) place.on("plotly_click", ({ points }) => openPoint(view, place, points[0]));
    return drawn.then(() => hideCoveredNames(place));
  };

  for (const place of places) {
    await draw(place);
    document.documentElement.dataset.ready = "chart";
    await pause();
  }
  const resized = new ResizeObserver((entries) => requestAnimationFrame(() => entries.forEach((entry) => draw(entry.target))));
  for (const place of places) resized.observe(place);
  view.on(["theme"], () => places.forEach(draw));
  document.addEventListener("toggle", () => places.forEach(draw), true);
}

/** A point opens its run, or in a chart with a row per label the rows behind its own. */
function openPoint(view, place, point) {
  const rows = JSON.parse(place.dataset.opens ?? "[]")[point.y];
  if (view.positions.has(point.id)) view.openRun({ position: view.positions.get(point.id) });
  else if (rows != null) view.set({ rows }, { opens: "rows" });
}

/** Where names of points still collide, those of the later traces stay. A hidden name shows on hovering. */
function hideCoveredNames(place) {
  const names = [...place.querySelectorAll(".scatterlayer .trace")].reverse().flatMap((trace) => [...trace.querySelectorAll(".textpoint text")]);
  for (const name of names) name.style.display = "";
  const shown = [...place.querySelectorAll(".xtick text, .ytick text")].map((tick) => tick.getBoundingClientRect());
  const covers = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom - 2 && b.top + 2 < a.bottom - 2;
  for (const [name, box] of names.map((node) => [node, node.getBoundingClientRect()])) {
    if (shown.some((other) => covers(box, other))) name.style.display = "none";
    else shown.push(box);
  }
}

const unescaped = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Keep row labels from squeezing the plot, and the names of points from covering each other. */
function fitLabels({ data, layout }, width) {
  const room = Math.floor((width * (width < NARROW ? 0.42 : 0.38)) / 6.6);
  if (layout.yaxis?.ticktext) {
    layout.yaxis.ticktext = layout.yaxis.ticktext.map((label) => {
      const letters = [...unescaped(String(label))];
      if (letters.length <= room || String(label).includes("<br>")) return label;
      // The middle goes, since it is often the end that tells two names apart.
      const head = Math.floor(room * 0.45);
      return escaped([...letters.slice(0, head), "…", ...letters.slice(head + 1 - room)].join(""));
    });
  }
  if (layout.yaxis2?.ticktext && width < NARROW) {
    layout.yaxis2.ticktext = layout.yaxis2.ticktext.map((label) => String(label).split("  (")[0]);
  }
  for (const trace of data) {
    const named = trace.mode === "markers+text" && trace.textposition === "top center" && Array.isArray(trace.text);
    if (named && trace.x?.every(Number.isFinite) && trace.y?.every(Number.isFinite)) placeNames(trace, layout, width - 90, layout.height - 80);
  }
}

function placeNames(trace, layout, width, height) {
  const scale = (values, axis, size) => {
    const [low, high] = axis?.range ?? [axis?.rangemode === "tozero" ? 0 : Math.min(...values), Math.max(...values) * 1.06];
    return values.map((value) => ((value - low) / (high - low || 1)) * size);
  };
  const [xs, ys] = [scale(trace.x, layout.xaxis, width), scale(trace.y, layout.yaxis, height)];
  const taken = xs.map((x, index) => [x - 5, ys[index] - 5, x + 5, ys[index] + 5]);
  const overlap = (a, b) => Math.max(0, Math.min(a[2], b[2]) - Math.max(a[0], b[0])) * Math.max(0, Math.min(a[3], b[3]) - Math.max(a[1], b[1]));
  trace.textposition = xs.map((x, index) => {
    const length = unescaped(String(trace.text[index] ?? "")).length * 6.2;
    const across = { center: x - length / 2, right: x + 7, left: x - 7 - length };
    const up = { top: ys[index] + 6, middle: ys[index] - 6, bottom: ys[index] - 18 };
    const options = ["middle right", "top center", "middle left", "bottom center", "top right", "bottom right", "top left", "bottom left"].map((name) => {
      const [row, column] = name.split(" ");
      const box = [across[column], up[row], across[column] + length, up[row] + 12];
      const outside = (Math.max(0, -box[0]) + Math.max(0, box[2] - width - 20)) * 24;
      return { name, box, cost: taken.reduce((sum, other) => sum + overlap(box, other), outside) };
    });
    const best = options.reduce((least, option) => (option.cost < least.cost ? option : least));
    taken.push(best.box);
    return best.name;
  });
}
