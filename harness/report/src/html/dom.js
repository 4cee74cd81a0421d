// The data, and helpers for every part of the page. Text only ever enters the page as text nodes.

/** A symbol for each status, so that nothing depends on colour. @type {Record<string, string>} */
const SYMBOLS = {
  pass: "✓",
  prebuilt: "*",
  stored: "o",
  fixed: "+",
  changed: "Δ",
  flaky: "~",
  fail: "F",
  hang: "H",
  crash: "C",
  unsupported: "–",
  skipped: "s",
  error: "!",
  missing: "?",
};

/** @type {Data} */
const data = JSON.parse(byId("data").textContent ?? "");

/** The scenarios by the index that a slot has. */
const scenarios = [...data.scenarios].sort((a, b) => a.column - b.column);

/** Every planned cell, with its stack. @type {Placed[]} */
const placed = data.rows.flatMap((row) => row.slots.map((slot) => ({ row, slot })));

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
function element(tag, attributes, children = []) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @param {string} status @param {boolean} unexpected */
function statusClass(status, unexpected, reused = false) {
  return ["status", status, unexpected && "unexpected", reused && "reused"]
    .filter(Boolean)
    .join(" ");
}

/** @param {string} status @param {boolean} unexpected */
function symbol(status, unexpected, reused = false) {
  const className = statusClass(status, unexpected, reused);
  return element("span", { class: className, "aria-hidden": "true" }, [SYMBOLS[status]]);
}

/** The cell in a few words, such as `crash, regressed, backend-crash`. @param {Slot} slot */
function inWords({ cell, status }) {
  if (!cell) return status;
  const verdict = ["ok", "untested"].includes(cell.verdict) ? null : cell.verdict;
  const prebuilt = status === "prebuilt" && "prebuilt program";
  const stored = status === "stored" && "on stored stops";
  const reused = cell.reused && `reused from ${cell.reused}`;
  return [cell.outcome, prebuilt, stored, verdict, cell.cause, ...cell.defects, reused]
    .filter(Boolean)
    .join(", ");
}

/** A titled section, or nothing if it has no content. @param {string} title @param {Child[]} children */
function section(title, children) {
  if (!children.some(Boolean)) return null;
  return element("section", {}, [element("h3", {}, [title]), ...children]);
}

/** @param {string} title @param {Child} child */
function folded(title, child) {
  return child ? element("details", {}, [element("summary", {}, [title]), child]) : null;
}

/** @param {string | null | undefined} text */
function paragraph(text, className = "lines") {
  return text ? element("p", { class: className }, [text]) : null;
}

/** @param {Child[][]} rows */
function table(rows) {
  /** @param {Child[]} cells */
  const row = (cells) =>
    element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, [cell])),
    );
  return rows.length > 0 && element("table", {}, rows.map(row));
}

/** Preformatted lines, each with its own CSS class. @param {string} text @param {(line: string) => string} className */
function listing(text, className = () => "") {
  const lines = text
    .trimEnd()
    .split("\n")
    .map((line) => element("span", { class: className(line) }, [`${line}\n`]));
  return element("pre", { tabindex: "0" }, lines);
}

/**
 * Splits `items` wherever the key changes.
 * @template T
 * @param {T[]} items @param {(item: T) => unknown} key
 */
function runsOf(items, key) {
  /** @type {T[][]} */
  const runs = [];
  for (const [at, item] of items.entries()) {
    if (at === 0 || key(item) !== key(items[at - 1])) runs.push([]);
    runs[runs.length - 1].push(item);
  }
  return runs;
}

/**
 * @template T
 * @param {T[]} items @param {(item: T) => string[]} keys
 */
function groupsOf(items, keys) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    for (const key of keys(item)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key)?.push(item);
    }
  }
  return groups;
}

/** @param {number} amount @param {string} noun */
function count(amount, noun) {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

/** warpcheck's own sentences mark code with backticks. @param {string} text @returns {Child[]} */
function prose(text) {
  return text.split("`").map((part, at) => (at % 2 ? element("code", {}, [part]) : part));
}

/** @param {string} target @param {Child[]} children */
function link(target, children) {
  return element("a", { href: `#${target}` }, children);
}

/** A label that says no more than its version is left out. @param {Label} label */
function labelBesideVersion({ text, version }) {
  const isRepeated = text === "toolkit" || `${version}.`.startsWith(`${text}.`);
  return version && !isRepeated ? text : null;
}

/** Such as `driver 590.48.01 (compat:590)`, for each axis on which stacks differ. @param {Row} row */
function stackParts({ labels, host }) {
  const parts = labels.map((label, at) => {
    const [axis, beside] = [data.axes[at], labelBesideVersion(label)];
    return (
      label.text &&
      `${data.axis_names[axis]} ${label.version ?? label.text}${beside ? ` (${beside})` : ""}`
    );
  });
  return [...parts.reverse(), host && `on ${host}`].filter(Boolean);
}

/** @param {Row} row */
function stackName(row) {
  return stackParts(row).join(", ") || row.name;
}

/** Links to the first of some cells. The matrix has them all. @param {Placed[]} cells @param {boolean} withStacks */
function cellList(cells, withStacks, limit = 40) {
  const items = cells
    .slice(0, limit)
    .map(({ row, slot }) =>
      element("li", {}, [
        symbol(slot.status, slot.unexpected),
        element("span", {}, [
          link(slot.id, [scenarios[slot.column].name]),
          withStacks && element("span", { class: "quiet" }, [` with ${stackName(row)}`]),
          !slot.cell?.defects.length && paragraph(slot.cell?.reason, "quiet"),
        ]),
      ]),
    );
  const more =
    cells.length > limit && element("li", { class: "quiet" }, [`and ${cells.length - limit} more`]);
  return items.length > 0 && element("ul", { class: "cells" }, [...items, more]);
}
