// Helpers for the other scripts. All of them are joined into one module, in the order given in page.py.

/** An element. Children that are text stay text, whatever they hold. */
function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(3).filter((child) => child != null && child !== false && child !== "");

const payload = (name) => document.querySelector(`script[data-payload="${name}"]`);

/** The text of a compressed payload in the page. */
async function unpack(name) {
  const encoded = payload(name).textContent;
  let bytes;
  if (Uint8Array.fromBase64) {
    bytes = Uint8Array.fromBase64(encoded);
  } else {
    const binary = atob(encoded);
    bytes = new Uint8Array(binary.length);
    for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  }
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
}

const colour = (role) => getComputedStyle(document.documentElement).getPropertyValue(`--${role}`).trim();

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const DAY = 86400;

function day(seconds, withYear = true) {
  const date = new Date(seconds * 1000);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}${withYear ? ` ${date.getUTCFullYear()}` : ""}`;
}

const clock = (seconds) => new Date(seconds * 1000).toISOString().slice(11, 16);
const moment = (seconds) => (seconds == null ? null : `${day(seconds)}, ${clock(seconds)} UTC`);
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentenceCase = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

function formatted(value, style) {
  if (value == null) return "n/a";
  const size = Math.abs(value);
  if (style === "score") return value.toFixed(1);
  if (style === "ratio") return value.toFixed(2);
  if (style === "percent") return `${(value * 100).toFixed(size > 0.99 && size < 1 ? 1 : 0)}%`;
  if (style === "usd") return `$${value.toFixed(size > 0 && size < 0.01 ? 4 : size > 0 && size < 0.1 ? 3 : 2)}`;
  if (style === "seconds") return size >= 90 ? `${(value / 60).toFixed(1)} min` : `${value.toFixed(size < 10 ? 1 : 0)} s`;
  return style === "count" || size >= 100 || Number.isInteger(value) ? whole(value) : value.toFixed(size < 10 ? 2 : 1);
}

function showTip(text, x, y) {
  const tip = document.querySelector(".tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${y + tip.offsetHeight + 24 > innerHeight ? y - tip.offsetHeight - 14 : y + 14}px`;
}

const each = (selector, start, within = document) => within.querySelectorAll(selector).forEach((node) => start(node));
const spaced = (name) => name.replaceAll("_", " ");
const flag = (text) => [" ", element("span", { class: "flag" }, text)];
const collator = new Intl.Collator("en", { numeric: true });

/** A text with what stands between backticks set as code. */
const inlineCode = (text) => text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? element("code", {}, piece) : piece));

function button(content, onclick, attributes = {}) {
  return Object.assign(element("button", { type: "button", ...attributes }, content), { onclick });
}

/** A function that is called once, however often its result is asked for. */
function once(make) {
  let result;
  return () => (result ??= make());
}

/** A label with what tells it apart first: a project before its server, and a fingerprint without its tail. */
const brief = (label) =>
  label
    ?.replace(/^https?:\/\/([^/]+?)(?:\/.*)?::(.+)$/, "$2 on $1")
    .replace(/^https?:\/\/([^/]+\/(?=.))?/, "")
    .replace(/^([0-9a-f]{8})[0-9a-f]{3,}$/, "$1");

/** How often each value occurs among some rows, each of which may stand for several. */
function tally(rows, valueOf, weightOf = () => 1) {
  const counts = new Map();
  for (const row of rows) {
    const value = valueOf(row);
    counts.set(value, (counts.get(value) ?? 0) + weightOf(row));
  }
  return counts;
}

/** Fill a menu with values and their counts. `chosen` is null for all, and "" for the unknown value. */
function fillMenu(select, all, values, counts, chosen, show = brief) {
  const offered = chosen == null || values.includes(chosen || null) ? values : [...values, chosen || null];
  const labels = offered.map((value) => (value == null ? "unknown" : show(value)));
  const distinct = new Set(labels).size === labels.length;
  const options = offered.map((value, index) =>
    new Option(`${distinct ? labels[index] : (value ?? "unknown")} (${whole(counts.get(value) ?? 0)})`, `=${value ?? ""}`));
  select.replaceChildren(new Option(all, ""), ...options);
  select.value = chosen == null ? "" : `=${chosen}`;
  select.classList.toggle("chosen", chosen != null);
}

const menuChoice = (select) => (select.value ? select.value.slice(1) : null);
