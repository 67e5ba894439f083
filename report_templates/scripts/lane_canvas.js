// Drawing the lanes. One canvas, as wide as the window, is drawn again as the period scrolls under it, so
// the work depends on what is in view and a period of any length fits.

const LANE = 64;
const STRIP = 22;
const AXIS = 26;
const INSET = 10;
const EDGE = 12;

/** Draws what `Lanes` has laid out. */
class LaneCanvas {
  x(time) {
    return EDGE + ((time - this.first) / (this.last - this.first)) * (this.width - EDGE - this.margin);
  }

  y(index, value) {
    const [low, high] = this.lanes[index].range;
    return this.top + (index + 1) * LANE - INSET - ((value - low) / (high - low)) * (LANE - 2 * INSET);
  }

  font() {
    return `11.5px ${getComputedStyle(this.canvas).fontFamily}`;
  }

  draw() {
    if (!this.window) return;
    const pen = this.canvas.getContext("2d");
    const left = this.scroller.scrollLeft;
    const right = left + this.window;
    const bottom = this.top + this.lanes.length * LANE;
    const ink = Object.fromEntries(["ink", "muted", "panel", "accent", "paper"].map((role) => [role, colour(role)]));
    pen.setTransform(this.sharpness, 0, 0, this.sharpness, -left * this.sharpness, 0);
    pen.clearRect(left, 0, this.window, bottom + AXIS);
    pen.font = this.font();
    pen.textBaseline = "middle";
    pen.fillStyle = ink.panel;
    this.lanes.forEach((_, index) => pen.fillRect(left, this.top + index * LANE + 3, this.window, LANE - 6));
    this.drawAxis(pen, ink, left, right, bottom);
    this.drawStrips(pen, ink, left, right, bottom);

    const [from, to] = [firstAtLeast(this.xs, left - 5), firstAtLeast(this.xs, right + 5)];
    const crowding = (to - from) / this.window;
    const radius = crowding > 1 ? 1.3 : crowding > 0.15 ? 2 : 2.8;
    this.lanes.forEach((lane, index) => {
      pen.fillStyle = ink.accent;
      pen.globalAlpha = crowding > 2 ? 0.22 : crowding > 0.15 ? 0.45 : 0.65;
      for (let at = from; at < to; at++) {
        const value = lane.values[this.shown[at]];
        if (value != null) dot(pen, this.xs[at], this.y(index, value), radius);
      }
      pen.globalAlpha = 1;
      Object.assign(pen, { strokeStyle: ink.ink, lineWidth: 1.8, lineJoin: "round", lineCap: "round" });
      pen.beginPath();
      for (const piece of lane.trend) {
        piece.forEach(([x, value, joined]) => pen[joined ? "lineTo" : "moveTo"](x, this.y(index, value)));
      }
      pen.stroke();
      const pointed = this.cursor && lane.values[this.shown[this.cursor.at]];
      if (pointed == null) return;
      for (const [role, size] of [["ink", index === this.cursor.lane ? 6 : 4], ["paper", 2.4]]) {
        pen.fillStyle = ink[role];
        dot(pen, this.xs[this.cursor.at], this.y(index, pointed), size);
      }
    });
  }

  drawAxis(pen, ink, left, right, bottom) {
    const perSecond = (this.width - EDGE - this.margin) / (this.last - this.first);
    const steps = [60, 600, 3600, 6 * 3600, ...[1, 2, 7, 14, 28, 91, 364, 3640].map((days) => days * DAY)];
    const step = steps.find((seconds) => seconds * perSecond >= (seconds < 28 * DAY ? 64 : 96)) ?? steps.at(-1);
    const monday = 4 * DAY;
    const start = this.first + (left - EDGE) / perSecond;
    Object.assign(pen, { fillStyle: ink.muted, textAlign: "center" });
    for (let time = Math.ceil((start - monday) / step) * step + monday; this.x(time) < right; time += step) {
      const text = time % DAY ? clock(time) : day(time, step >= 28 * DAY);
      const half = pen.measureText(text).width / 2;
      pen.fillRect(this.x(time), bottom, 1, 4);
      pen.fillText(text, Math.min(Math.max(this.x(time), left + half), right - half), bottom + 15);
    }
  }

  /** A row per label. Each value has a named band from its marker on, with a tick where a run had another. */
  drawStrips(pen, ink, left, right, bottom) {
    pen.textAlign = "left";
    this.strips.forEach((strip, row) => {
      const top = row * STRIP;
      const shades = new Map(strip.values.map((value, index) => [value, colour(`series-${(index % 8) + 1}`)]));
      const column = this.view.runs[strip.label];
      strip.markers.forEach((marker) => {
        const start = this.x(marker.at);
        const end = marker.until == null ? this.width : this.x(marker.until);
        if (end < left || start > right) return;
        pen.fillStyle = shades.get(marker.value);
        pen.globalAlpha = 0.16;
        pen.fillRect(start, top, Math.max(end - start - 1, 1), STRIP - 3);
        pen.globalAlpha = 0.6;
        pen.fillStyle = ink.muted;
        if (marker.change) for (let y = this.top; y < bottom; y += 6) pen.fillRect(Math.round(start), y, 1, 3);
        pen.globalAlpha = 1;
        pen.fillStyle = ink.ink;
        if (marker.change) pen.fillRect(Math.round(start), top, 1, STRIP - 3);
        const at = Math.max(start, left) + 5;
        pen.fillText(shortened(pen, marker.text, Math.min(end, right) - at - 3), at, top + 9.5);
      });
      for (let at = firstAtLeast(this.xs, left); at < this.xs.length && this.xs[at] < right; at++) {
        const value = column[this.shown[at]];
        const shade = shades.get(value);
        const band = strip.markers.find((marker) => marker.at <= this.times[this.shown[at]] && !(marker.until <= this.times[this.shown[at]]));
        if (!shade || value === band?.value || this.view.runs.reviewer[this.shown[at]] !== strip.reviewer) continue;
        pen.fillStyle = shade;
        pen.fillRect(this.xs[at] - 1, top + STRIP - 7, 2, 4);
      }
    });
  }
}

function dot(pen, x, y, radius) {
  if (radius < 1.5) return pen.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}

function firstAtLeast(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function shortened(pen, text, room) {
  if (pen.measureText(text).width <= room) return text;
  const letters = [...text].slice(0, 80);
  while (letters.length > 1 && pen.measureText(`${letters.join("")}…`).width > room) letters.pop();
  return letters.length > 1 ? `${letters.join("")}…` : "";
}
