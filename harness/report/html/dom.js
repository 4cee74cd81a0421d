// What the matrix and a cell's details share. Text only ever enters the page as text nodes.

/** A shape for each mark, so that colour carries nothing alone. @type {Record<string, string>} */
const SIGNS = {
  pass: "✓",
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

/** @param {string} mark @param {boolean} news */
function markClass(mark, news) {
  return `mark ${mark}${news ? " news" : ""}`;
}

/** @param {string} mark @param {boolean} news */
function sign(mark, news) {
  return element("span", { class: markClass(mark, news), "aria-hidden": "true" }, [SIGNS[mark]]);
}

/** The cell in a few words, such as `crash, regressed, backend-crash`. @param {Slot} slot */
function inWords({ cell, mark }) {
  if (!cell) return mark;
  const verdict = ["ok", "untested"].includes(cell.verdict) ? null : cell.verdict;
  return [cell.outcome, verdict, cell.cause].filter(Boolean).join(", ");
}
