// Measures over time: which runs and lanes are shown, at what scale, and how the reader moves among them.

const MANY_RUNS = 2000;
const FEWEST_FOR_TREND = 5;
const FULL_SCALES = { score: 10, percent: 1, ratio: 1 };

class Lanes extends LaneCanvas {
  constructor(view, figure) {
    super();
    this.view = view;
    this.figure = figure;
    this.offered = view.lanesOf(figure);
    this.scroller = figure.querySelector(".lane-scroll");
    this.canvas = figure.querySelector("canvas");
    this.times = view.runs.started_at;
    this.cursor = null;
    const inChart = view.runs.on_timeline;
    const all = this.times.filter((time, position) => time != null && inChart[position]);
    const slack = all.at(-1) === all[0] ? DAY / 2 : 0;
    [this.first, this.last, this.total] = [all[0] - slack, all.at(-1) + slack, all.length];

    view.on(["filter"], () => this.refresh(true));
    view.on(["scale", "width", "hide"], () => this.refresh(false));
    view.on(["run"], () => this.follow());
    view.on(["theme"], () => this.layOut());
    new ResizeObserver(() => this.scroller.clientWidth !== this.window && this.layOut(!this.window)).observe(this.scroller);
    this.scroller.onscroll = () => this.draw();
    this.scroller.onkeydown = (event) => this.key(event);
    this.scroller.onblur = this.canvas.onpointerleave = () => this.point(null);
    this.canvas.onpointermove = (event) => this.point(this.nearest(event));
    this.scroller.onfocus = () => this.place && this.scroller.matches(":focus-visible") && this.point(this.place);
    this.canvas.onclick = (event) => this.open(this.nearest(event));
    this.layOut(true);
  }

  /** With many runs, lanes that are out of sight wait, so that a filter shows at once in the others. */
  refresh(seek) {
    const { top, bottom } = this.figure.getBoundingClientRect();
    clearTimeout(this.waiting);
    if (this.total < MANY_RUNS || (top < innerHeight && bottom > 0)) this.layOut(seek);
    else this.waiting = setTimeout(() => keepingPlace(() => this.layOut(seek)), 250);
  }

  /** With `seek`, the view moves to the runs that pass the filters if they lie outside it. */
  layOut(seek = false) {
    const { view, scroller } = this;
    const fromEnd = this.window ? Math.max(this.width - scroller.scrollLeft - this.window, 0) : 0;
    this.window = scroller.clientWidth;
    if (!this.window) return;
    const days = (this.last - this.first) / DAY;
    const roomy = Math.max(Math.min(days * 14, this.total * 30), this.total * 0.2);
    const long = roomy > this.window * 1.15;
    this.width = long && view.get("width") !== "fit" && !view.printing ? Math.round(roomy) : this.window;
    this.figure.querySelector('[data-setting="width"]').hidden = !long;

    const hidden = view.get("hide")?.split("|") ?? [];
    this.lanes = this.offered.filter((lane) => !hidden.includes(lane.label));
    this.shown = view.visible.filter((position) => this.times[position] != null && view.runs.on_timeline[position]);
    this.cells = view.visibleCells.filter((cell) => view.cells.on_timeline[cell]);
    // A band ends where the next value began, even if the filters hide that value.
    this.strips = view.data.strips
      .map((strip) => ({
        ...strip,
        markers: strip.markers
          .map((marker, index) => ({ ...marker, until: strip.markers[index + 1]?.at }))
          .filter((marker) => this.holds(strip, marker.value)),
      }))
      .filter((strip) => strip.markers.length);
    this.makeRoomForLastMarkers();
    this.xs = this.shown.map((position) => this.x(this.times[position]));
    this.top = this.strips.length * STRIP + 4;
    this.cursor = this.place = null;
    this.fitRanges();
    for (const lane of this.lanes) lane.trend = this.trend(lane);
    this.label();
    this.explain(hidden);

    const height = this.top + this.lanes.length * LANE + AXIS;
    this.canvas.parentElement.style.width = `${this.width}px`;
    Object.assign(this.canvas.style, { width: `${this.window}px`, height: `${height}px` });
    this.sharpness = view.printing ? 3 : devicePixelRatio;
    Object.assign(this.canvas, { width: this.window * this.sharpness, height: height * this.sharpness });
    scroller.scrollLeft = this.width - this.window - fromEnd;
    if (seek) this.seek();
    this.draw();
  }

  /** A marker on the last day has almost no band, so the right margin grows until its name fits. */
  makeRoomForLastMarkers() {
    const pen = this.canvas.getContext("2d");
    pen.font = this.font();
    this.margin = EDGE;
    const lacking = this.strips.map(({ markers }) => pen.measureText(markers.at(-1).text).width + 10 - (this.width - this.x(markers.at(-1).at)));
    this.margin += Math.min(Math.max(0, ...lacking) * 1.2, this.window / 3);
  }

  seek() {
    const left = this.scroller.scrollLeft;
    const [start, end] = [this.xs[0], this.xs.at(-1)];
    const overlap = Math.min(end, left + this.window) - Math.max(start, left);
    const empty = firstAtLeast(this.xs, left) === firstAtLeast(this.xs, left + this.window);
    if (this.xs.length && (empty || overlap < Math.min(end - start, this.window) / 2)) this.scroller.scrollLeft = end + this.margin - this.window;
  }

  /** Under the lanes: which runs are not drawn, why fitting changed nothing, and the lanes that are hidden. */
  explain(hidden) {
    const { view } = this;
    const undrawn = view.visible.length - this.shown.length;
    const undated = view.visible.filter((position) => this.times[position] == null).length;
    const reasons = present([undrawn > undated && `${whole(undrawn - undated)} are benchmark or task runs`, undated > 0 && `${whole(undated)} have no start time`]);
    const spanning = view.get("scale") === "fit" ? this.lanes.filter((lane) => lane.reachesZero) : [];
    const fitted = this.lanes.some(({ format, range }) => range[0] !== 0 || range[1] !== FULL_SCALES[format]);
    const culprits = spanning.length > 0 && spanning.length < this.lanes.length && ` Hide ${spanning.map((lane) => lane.label).join(", ")} to fit the rest.`;
    const show = (label) => button(`Show ${label}`, () => this.hide(hidden.filter((other) => other !== label)), { class: "link" });
    this.figure.querySelector(".lane-status").replaceChildren(...present([
      view.sampled &&
        `The dots and the line are of a sample: ${whole(this.shown.length)} of ${counted(view.count(this.cells), "run")}. The means at the left are of all of them. `,
      undrawn > 0 && !view.sampled && `${whole(this.shown.length)} of the ${counted(view.visible.length, "run")} are drawn: ${reasons.join(", and ")}. `,
      view.get("scale") === "fit" && !fitted && this.shown.length > 0 &&
        element("b", {}, "The visible scores already span the whole scale.", culprits || (this.lanes.length > 1 && " Hiding a lane (×) refits the rest."), " "),
      this.offered.filter((lane) => !this.lanes.includes(lane)).map((lane) => [show(lane.label), " "]),
    ]));
  }

  hide(labels) {
    this.view.set({ hide: labels.join("|") || null });
    this.scroller.focus({ preventScroll: true });
  }

  /** Keep the keyboard's place on the run that the dialog has stepped to. */
  follow() {
    const at = this.place ? this.shown.indexOf(this.view.positions.get(this.view.get("run"))) : -1;
    if (at >= 0) this.moveTo({ ...this.place, at });
  }

  holds({ label, reviewer }, value) {
    const { cells, runs } = this.view;
    const [table, rows] = label in cells && "reviewer" in cells ? [cells, this.cells] : [runs, this.shown];
    return rows.some((row) => table[label][row] === value && table.reviewer[row] === reviewer);
  }

  /** Lanes in one format share one range, so that equal steps look equal. */
  fitRanges() {
    const fit = this.view.get("scale") === "fit";
    for (const lane of this.lanes) {
      const full = FULL_SCALES[lane.format];
      let [low, high] = [Infinity, -Infinity];
      for (const { values } of full ? this.lanes.filter((other) => other.format === lane.format) : [lane]) {
        for (const position of this.shown) {
          if (values[position] != null) [low, high] = [Math.min(low, values[position]), Math.max(high, values[position])];
        }
      }
      if (low > high || (full && !fit)) {
        lane.range = [0, full ?? 1];
      } else if (full) {
        const step = full / 20;
        low = Math.min(Math.floor(low / step) * step, full - step);
        lane.range = [low, Math.max(Math.ceil(high / step) * step, low + step)];
        lane.reachesZero = this.shown.some((position) => lane.values[position] != null && lane.values[position] < step);
      } else {
        low = fit ? low : Math.min(low, 0);
        lane.range = [low, high > low ? high : low + 1];
      }
    }
  }

  /** A weighted running mean, started afresh at each marker so that a step shows as a step. */
  trend({ values }) {
    const cuts = this.strips.flatMap((strip) => strip.markers.filter((marker) => marker.change).map((marker) => this.x(marker.at))).sort((a, b) => a - b);
    const pieces = [[]];
    let next = 0;
    this.shown.forEach((position, index) => {
      for (; next < cuts.length && cuts[next] <= this.xs[index]; next++) {
        if (pieces.at(-1).length >= FEWEST_FOR_TREND) pieces.push([]);
      }
      if (values[position] != null) pieces.at(-1).push([this.xs[index], values[position]]);
    });
    return pieces.filter((piece) => piece.length >= FEWEST_FOR_TREND).map(smoothed);
  }

  label() {
    const row = (kind, height, ...children) => element("div", { class: kind, style: `height:${height}px` }, children);
    const end = (lane, side) => (lane.format === "score" ? String(+lane.range[side].toFixed(1)) : formatted(lane.range[side], lane.format));
    this.figure.querySelector(".lane-labels").replaceChildren(
      ...this.strips.map((strip) => row("strip", STRIP, strip.heading)),
      row("", 4),
      ...this.lanes.map((lane) => {
        const { mean, count } = this.view.mean(lane, this.cells);
        const summary = count ? `${formatted(mean, lane.format)}, n = ${whole(count)}` : "no values";
        const ends = [element("i", { class: "high" }, end(lane, 1)), element("i", { class: "low" }, end(lane, 0))];
        const hide = () => this.hide([...(this.view.get("hide")?.split("|") ?? []), lane.label]);
        const remove = this.lanes.length > 1 && button("×", hide, { "aria-label": `Hide ${lane.label}`, title: "Hide this lane", tabindex: -1 });
        return row("lane", LANE, element("b", { title: lane.hint }, lane.label, remove), element("small", { title: "Mean of the runs that pass the filters" }, count > 0 && element("span", {}, "mean "), summary), ends);
      }),
    );
  }

  /** The dot, or above the lanes the marker, under the pointer. */
  nearest(event) {
    const [x, y] = [event.offsetX + this.scroller.scrollLeft, event.offsetY];
    if (y < this.top) {
      const strip = this.strips[Math.floor(y / STRIP)];
      const marker = strip?.markers.findLast(({ at, until }) => this.x(at) <= x + 2 && !(this.x(until) < x));
      return marker && { text: `${strip.heading}: ${marker.text}\nfrom ${moment(marker.at)}`, event };
    }
    const lane = Math.floor((y - this.top) / LANE);
    let [best, least] = [null, 16];
    for (let at = firstAtLeast(this.xs, x - least); lane < this.lanes.length && this.xs[at] < x + 16; at++) {
      const value = this.lanes[lane].values[this.shown[at]];
      const distance = value == null ? Infinity : Math.hypot(this.xs[at] - x, this.y(lane, value) - y);
      if (distance < least) [best, least] = [{ at, lane }, distance];
    }
    return best;
  }

  point(target) {
    this.cursor = target?.at == null ? null : target;
    this.canvas.style.cursor = this.cursor ? "pointer" : "";
    this.draw();
    if (!this.cursor) return showTip(target?.text, target?.event.clientX, target?.event.clientY);
    const position = this.shown[target.at];
    const lane = this.lanes[target.lane];
    const value = lane.values[position];
    const box = this.canvas.getBoundingClientRect();
    const facts = present([this.view.runs.tenant[position], moment(this.times[position]), this.view.flags(position)]);
    showTip(
      `${lane.label} ${formatted(value, lane.format)}\n${this.view.title(position)}\n${facts.join(" · ")}`,
      box.left + this.xs[target.at] - this.scroller.scrollLeft,
      box.top + this.y(target.lane, value ?? lane.range[0]),
    );
  }

  open(target) {
    if (target?.at == null) return;
    this.place = target;
    this.view.openRun({ position: this.shown[target.at] }, this.shown.map((position) => ({ position })));
  }

  key(event) {
    if (event.key === "Enter") {
      event.preventDefault();
      return this.open(this.cursor ?? this.place);
    }
    if (event.key === "Delete" && this.place) return this.figure.querySelectorAll(".lane button")[this.place.lane]?.click();
    const far = this.shown.length;
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Home: [-far, 0], End: [far, 0] }[event.key];
    if (!move || !far) return;
    event.preventDefault();
    const clamp = (value, count) => Math.max(0, Math.min(value, count - 1));
    const from = this.cursor ?? this.place ?? { at: far, lane: 0 };
    this.moveTo({ at: clamp(from.at + move[0], far), lane: clamp(from.lane + move[1], this.lanes.length) });
    this.point(this.place);
  }

  moveTo(target) {
    this.place = target;
    const offset = this.xs[target.at] - this.scroller.scrollLeft;
    if (offset < EDGE || offset > this.window - EDGE) this.scroller.scrollLeft = this.xs[target.at] - this.window / 2;
  }
}

/** Points [x, value] as a line of [x, mean, joined to the last]. It breaks where there are no runs. */
function smoothed(points) {
  const xs = points.map(([x]) => x);
  const [start, end] = [xs[0], xs.at(-1)];
  const reach = Math.max(40, ((end - start) / points.length) * 12);
  const steps = Math.max(1, Math.ceil((end - start) / (reach / 5)));
  const line = [];
  let joined = false;
  for (let step = 0; step <= steps; step++) {
    const x = start + ((end - start) * step) / steps;
    let [sum, weights] = [0, 0];
    for (let at = firstAtLeast(xs, x - 2.5 * reach); xs[at] <= x + 2.5 * reach; at++) {
      const weight = Math.exp(-0.5 * ((xs[at] - x) / reach) ** 2);
      sum += weight * points[at][1];
      weights += weight;
    }
    if (weights > 1) line.push([x, sum / weights, joined]);
    joined = weights > 1;
  }
  return line;
}
