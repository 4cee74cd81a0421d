// Helpers for the matrix and for a cell's details. Text only ever enters the page as text nodes.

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
  return [cell.outcome, prebuilt, stored, verdict, cell.cause, cell.defect, reused]
    .filter(Boolean)
    .join(", ");
}
