// The matrix of every scenario on every stack, and its filters.

const matrix = /** @type {HTMLTableElement} */ (byId("matrix"));
const filters = /** @type {HTMLFormElement} */ (byId("filters"));

/** @type {Map<string, FilterValue>} */
const filterValues = new Map();
for (const [at, axis] of data.axes.entries())
  filterValues.set(axis, (row) => [row.labels[at].version ?? (row.labels[at].text || "–")]);
filterValues.set("area", (_, slot) => [scenarios[slot.column].area]);
filterValues.set("outcome", (_, slot) => [slot.cell?.outcome ?? "missing"]);
filterValues.set("verdict", (_, slot) => [slot.cell?.verdict ?? "untested"]);
filterValues.set("cause", (_, slot) => (slot.cell?.cause ? [slot.cell.cause] : []));

/** The statuses whose name is not enough. @type {Record<string, string>} */
const STATUS_WORDS = {
  prebuilt: "pass of a prebuilt program",
  stored: "pass on stored core dumps",
  changed: "differs from the baseline",
  missing: "planned, but has no result",
};

function drawFilters() {
  for (const [name, filterValue] of filterValues) {
    const values = new Set(placed.flatMap(({ row, slot }) => filterValue(row, slot)));
    if (values.size === 0) continue;
    const sorted = [...values].sort(new Intl.Collator("en", { numeric: true }).compare);
    const options = sorted.map((value) => new Option(value, value));
    const select = element("select", { name }, [new Option("all", ""), ...options]);
    filters.append(element("label", {}, [data.axis_names[name] ?? name, select]));
  }
  filters.append(element("button", { type: "reset" }, ["Show all"]));
}

function drawLegend() {
  const slots = placed.map(({ slot }) => slot);
  const used = new Set(slots.map((slot) => slot.status));
  for (const status of Object.keys(SYMBOLS).filter((status) => used.has(status))) {
    byId("legend").append(
      element("span", {}, [symbol(status, false), STATUS_WORDS[status] ?? status]),
    );
  }
  if (slots.length < data.rows.length * scenarios.length)
    byId("legend").append(element("span", {}, ["blank: not planned"]));
  if (slots.some((slot) => slot.cell?.reused))
    byId("legend").append(element("span", {}, [symbol("pass", false, true), "round: reused"]));
  const unexpected = slots.find((slot) => slot.unexpected);
  if (unexpected)
    byId("legend").append(
      element("span", {}, [symbol(unexpected.status, true), "filled: turns the run red"]),
    );
}

/** The stacks that pass the filters and the search, each with its number and its cells that pass. */
function filtered() {
  const wanted = [...new FormData(filters)].filter(([, value]) => value !== "");
  const found = foundScenarios();
  const stacks = data.rows.map((row, at) => {
    /** @param {Slot} slot */
    const fits = (slot) =>
      found.has(slot.column) &&
      wanted.every(([name, value]) => filterValues.get(name)?.(row, slot).includes(`${value}`));
    const slots = new Map(row.slots.filter(fits).map((slot) => [slot.column, slot]));
    return { row, number: at + 1, slots };
  });
  return stacks.filter(({ slots }) => slots.size > 0);
}

/** A line of the head. Neighbours with the same label share a box. @param {string} title @param {Label[]} labels */
function headLine(title, labels) {
  const boxes = runsOf(labels, JSON.stringify).map((run) => {
    const { text, version } = run[0];
    const beside = labelBesideVersion(run[0]);
    const attributes = {
      scope: "col",
      colspan: `${run.length}`,
      title: [text, version].filter(Boolean).join("\n"),
    };
    return element("th", attributes, [
      element("div", {}, [version ?? (text || "–")]),
      beside && element("div", { class: "quiet" }, [beside]),
    ]);
  });
  return element("tr", {}, [element("th", { scope: "row" }, [title]), ...boxes]);
}

/** @param {ReturnType<typeof filtered>} stacks */
function head(stacks) {
  /** @param {string} title @param {(stack: (typeof stacks)[number]) => Child} text */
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
    ...data.axes.map((axis, at) => headLine(data.axis_names[axis], labels(at))),
    data.rows.some((row) => row.host) && line("on", ({ row }) => row.host),
    line("passes", ({ row }) =>
      row.obstacle?.cannot_debug ? link(row.obstacle.cell ?? "", ["cannot debug"]) : row.passes,
    ),
  ]);
}

/** The scenarios that differ between stacks and then the others, each by area. @param {ReturnType<typeof filtered>} stacks */
function* body(stacks) {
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
  for (const part of runsOf(shown, (scenario) => scenario.differs)) {
    const title = part[0].differs
      ? "Differ between stacks"
      : "The same on every stack that ran them";
    if (data.rows.length > 1) yield heading("part", `${title} (${part.length})`);
    for (const area of runsOf(part, (scenario) => scenario.area)) {
      yield heading("area", area[0].area);
      for (const scenario of area) yield line(scenario);
    }
  }
}

/** The lines that are still to be drawn. @type {Iterator<HTMLTableRowElement>} */
let undrawn;

const scroller = /** @type {HTMLElement} */ (matrix.parentElement);

/** A large matrix would slow the whole page down, so it grows as it is scrolled. */
function drawMoreLines() {
  const boxesAtOnce = 3000;
  do {
    for (let boxes = 0; boxes < boxesAtOnce; ) {
      const { done, value: line } = undrawn.next();
      if (done) return;
      matrix.tBodies[0].append(line);
      boxes += line.cells.length;
    }
  } while (isNearEnd());
}

function isNearEnd() {
  return scroller.scrollTop + 1.1 * scroller.clientHeight >= scroller.scrollHeight;
}

scroller.addEventListener("scroll", () => isNearEnd() && drawMoreLines());

function drawMatrix() {
  const stacks = filtered();
  matrix.replaceChildren(head(stacks), element("tbody", {}));
  scroller.scrollTop = 0;
  undrawn = body(stacks);
  drawMoreLines();
  resetTabStop(matrix);

  const shown = stacks.reduce((sum, stack) => sum + stack.slots.size, 0);
  byId("shown").textContent =
    `${shown} of ${placed.length} cells. Arrow keys move, Enter opens a cell.`;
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
