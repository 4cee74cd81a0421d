// The matrix, its filters, and keyboard navigation.

const matrix = /** @type {HTMLTableElement} */ (byId("matrix"));
const filters = /** @type {HTMLFormElement} */ (byId("filters"));

/** @type {Map<string, FilterValue>} */
const filterValues = new Map();
for (const [at, axis] of data.axes.entries())
  filterValues.set(axis, (row) => row.labels[at] || "–");
filterValues.set("scenario", (_, slot) => data.scenarios[slot.column][0]);
filterValues.set("outcome", (_, slot) => slot.cell?.outcome ?? "missing");
filterValues.set("verdict", (_, slot) => slot.cell?.verdict ?? "untested");
filterValues.set("cause", (_, slot) => slot.cell?.cause ?? "");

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
  const unexpected = slots.find((slot) => slot.unexpected);
  if (unexpected)
    byId("legend").append(
      element("span", {}, [symbol(unexpected.status, true), "filled: turns the run red"]),
    );
}

/** The rows that pass the filters, each with its number and its cells that pass. */
function filtered() {
  const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
  const rows = data.rows.map((row, at) => {
    /** @param {Slot} slot */
    const fits = (slot) =>
      wanted.every(([name, value]) => filterValues.get(name)?.(row, slot) === value);
    return { row, number: at + 1, slots: row.slots.filter(fits) };
  });
  return rows.filter(({ slots }) => slots.length > 0);
}

function drawMatrix() {
  const rows = filtered();
  const slots = rows.flatMap(({ slots }) => slots);
  const columns = [...new Set(slots.map((slot) => slot.column))].sort((a, b) => a - b);
  const hosts = data.rows.some((row) => row.host);

  const axes = ["#", ...data.axes, ...(hosts ? ["on"] : [])];
  const head = element("tr", {}, [
    ...axes.map((axis) => element("th", { scope: "col" }, [axis])),
    ...columns.map((column) => {
      const [name, about] = data.scenarios[column];
      const title = `${name}\n${about}`;
      return element("th", { scope: "col", class: "scenario", title }, [
        element("span", {}, [name]),
      ]);
    }),
  ]);
  const body = rows.map(({ row, number, slots }) => {
    const labels = [`${number}`, ...row.labels, ...(hosts ? [row.host] : [])];
    const byColumn = new Map(slots.map((slot) => [slot.column, slot]));
    return element("tr", {}, [
      ...labels.map((label) => element("th", { scope: "row", title: label }, [label || "–"])),
      ...columns.map((column) => element("td", {}, [cellLink(byColumn.get(column))])),
    ]);
  });
  matrix.replaceChildren(element("thead", {}, [head]), element("tbody", {}, body));
  matrix.querySelector("a")?.setAttribute("tabindex", "0");

  const all = data.rows.reduce((sum, row) => sum + row.slots.length, 0);
  byId("shown").textContent =
    `${slots.length} of ${all} cells. Arrow keys move, Enter opens a cell.`;
}

/** @param {Slot | undefined} slot */
function cellLink(slot) {
  if (!slot) return null;
  const title = `${data.scenarios[slot.column][0]}: ${inWords(slot)}`;
  const className = statusClass(slot.status, slot.unexpected);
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
  return cells[key]?.map((cell) => cell.querySelector("a")).filter(Boolean);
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
