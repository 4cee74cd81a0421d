// The matrix, its filters, and keyboard navigation.

const matrix = /** @type {HTMLTableElement} */ (byId("matrix"));
const filters = /** @type {HTMLFormElement} */ (byId("filters"));

/** @type {Map<string, FilterValue>} */
const filterValues = new Map();
for (const [at, axis] of data.axes.entries())
  filterValues.set(axis, (row) => row.labels[at].text || "–");
filterValues.set("area", (_, slot) => scenarios[slot.column].area);
filterValues.set("scenario", (_, slot) => scenarios[slot.column].name);
filterValues.set("outcome", (_, slot) => slot.cell?.outcome ?? "missing");
filterValues.set("verdict", (_, slot) => slot.cell?.verdict ?? "untested");
filterValues.set("cause", (_, slot) => slot.cell?.cause ?? "");
filterValues.set("defect", (_, slot) => slot.cell?.defect ?? "");

function drawFilters() {
  for (const [name, filterValue] of filterValues) {
    const values = new Set(
      data.rows.flatMap((row) => row.slots.map((slot) => filterValue(row, slot))),
    );
    values.delete("");
    if (values.size === 0) continue;
    const options = [...values].map((value) => new Option(value, value));
    const select = element("select", { name }, [new Option("all", ""), ...options]);
    filters.append(element("label", {}, [name, select]));
  }
  filters.append(element("button", { type: "reset" }, ["Show all"]));
}

function drawLegend() {
  const slots = data.rows.flatMap((row) => row.slots);
  const used = new Set(slots.map((slot) => slot.status));
  for (const status of Object.keys(SYMBOLS).filter((status) => used.has(status))) {
    byId("legend").append(element("span", {}, [symbol(status, false), status]));
  }
  if (slots.some((slot) => slot.cell?.reused))
    byId("legend").append(element("span", {}, [symbol("pass", false, true), "round: reused"]));
  const unexpected = slots.find((slot) => slot.unexpected);
  if (unexpected)
    byId("legend").append(
      element("span", {}, [symbol(unexpected.status, true), "filled: turns the run red"]),
    );
}

/** The stacks that pass the filters, each with its number and its cells that pass. */
function filtered() {
  const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
  const stacks = data.rows.map((row, at) => {
    /** @param {Slot} slot */
    const fits = (slot) =>
      wanted.every(([name, value]) => filterValues.get(name)?.(row, slot) === value);
    const slots = new Map(row.slots.filter(fits).map((slot) => [slot.column, slot]));
    return { row, number: at + 1, slots };
  });
  return stacks.filter(({ slots }) => slots.size > 0);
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

/** A line of the head. Neighbours with the same label share a box. @param {string} title @param {Label[]} labels */
function headLine(title, labels) {
  const boxes = runsOf(labels, JSON.stringify).map((run) => {
    const { text, version } = run[0];
    const isRepeated = `${version}.`.startsWith(`${text}.`);
    const attributes = {
      scope: "col",
      colspan: `${run.length}`,
      title: [text, version].filter(Boolean).join("\n"),
    };
    return element("th", attributes, [
      element("div", {}, [version ?? (text || "–")]),
      version && !isRepeated && element("div", { class: "quiet" }, [text]),
    ]);
  });
  return element("tr", {}, [element("th", { scope: "row" }, [title]), ...boxes]);
}

/** @param {ReturnType<typeof filtered>} stacks */
function head(stacks) {
  /** @param {string} title @param {(stack: (typeof stacks)[number]) => string} text */
  const line = (title, text) =>
    element("tr", {}, [
      element("th", { scope: "row" }, [title]),
      ...stacks.map((stack) =>
        element("th", { scope: "col", title: stack.row.name }, [element("div", {}, [text(stack)])]),
      ),
    ]);
  /** @param {number} at */
  const labels = (at) => stacks.map(({ row }) => row.labels[at]);
  return element("thead", {}, [
    line("stack", ({ number }) => `${number}`),
    ...data.axes.map((axis, at) => headLine(axis, labels(at))),
    data.rows.some((row) => row.host) && line("on", ({ row }) => row.host),
    line("passes", ({ row }) => row.passes),
  ]);
}

/** The scenarios that differ between stacks and then the others, each by area. @param {ReturnType<typeof filtered>} stacks */
function body(stacks) {
  /** @param {string} className @param {string} text */
  const heading = (className, text) =>
    element("tr", { class: className }, [
      element("th", { colspan: `${stacks.length + 1}` }, [element("span", {}, [text])]),
    ]);
  /** @param {Scenario} scenario */
  const line = ({ column, name, about }) =>
    element("tr", { class: "scenario" }, [
      element("th", { scope: "row", title: `${name}\n${about}` }, [name]),
      ...stacks.map(({ slots }) => element("td", {}, [cellLink(slots.get(column))])),
    ]);
  const shown = data.scenarios.filter(({ column }) => stacks.some((it) => it.slots.has(column)));
  const lines = runsOf(shown, (scenario) => scenario.differs).flatMap((part) => {
    const title = part[0].differs
      ? "Differ between stacks"
      : "The same on every stack that ran them";
    const areas = runsOf(part, (scenario) => scenario.area);
    return [
      data.rows.length > 1 && heading("part", `${title} (${part.length})`),
      ...areas.flatMap((area) => [heading("area", area[0].area), ...area.map(line)]),
    ];
  });
  return element("tbody", {}, lines);
}

function drawMatrix() {
  const stacks = filtered();
  matrix.replaceChildren(head(stacks), body(stacks));
  matrix.querySelector("a")?.setAttribute("tabindex", "0");

  const all = data.rows.reduce((sum, row) => sum + row.slots.length, 0);
  const shown = stacks.reduce((sum, stack) => sum + stack.slots.size, 0);
  byId("shown").textContent = `${shown} of ${all} cells. Arrow keys move, Enter opens a cell.`;
}

/** @param {Slot | undefined} slot */
function cellLink(slot) {
  if (!slot) return null;
  const title = `${scenarios[slot.column].name}: ${inWords(slot)}`;
  const className = statusClass(slot.status, slot.unexpected, Boolean(slot.cell?.reused));
  const attributes = {
    href: `#${slot.id}`,
    class: className,
    title,
    "aria-label": title,
    tabindex: "-1",
  };
  return element("a", attributes, [SYMBOLS[slot.status]]);
}

/**
 * The links that lie in a key's direction from a cell. The first is the one to focus.
 * @param {HTMLTableCellElement} from @param {string} key
 */
function linksTowards(from, key) {
  const row = /** @type {HTMLTableRowElement} */ (from.parentElement);
  const across = [...row.cells];
  const down = [...matrix.rows].map((other) => other.cells[from.cellIndex]);
  /** @type {Record<string, HTMLTableCellElement[]>} */
  const cells = {
    ArrowRight: across.slice(from.cellIndex + 1),
    ArrowLeft: across.slice(0, from.cellIndex).reverse(),
    ArrowDown: down.slice(row.rowIndex + 1),
    ArrowUp: down.slice(0, row.rowIndex).reverse(),
    Home: across,
    End: [...across].reverse(),
  };
  return cells[key]?.map((cell) => cell?.querySelector("a")).filter(Boolean);
}

matrix.addEventListener("keydown", (event) => {
  const from = /** @type {Element} */ (event.target).closest("td");
  const links = from && !event.altKey && linksTowards(from, event.key);
  if (!links) return;
  event.preventDefault();
  links[0]?.focus();
});

// The matrix is one stop for the Tab key: the cell that last had the focus.
matrix.addEventListener("focusin", (event) => {
  matrix.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
  /** @type {Element} */ (event.target).setAttribute("tabindex", "0");
});

filters.addEventListener("change", drawMatrix);
// The form has its old values until the event is over.
filters.addEventListener("reset", () => setTimeout(drawMatrix));

drawFilters();
drawLegend();
drawMatrix();
