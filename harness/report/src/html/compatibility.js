// The compatibility table, its legend, and the stacks that cannot debug.

const compatibility = /** @type {HTMLTableElement} */ (byId("compatibility"));
const { columns, lines } = data.compatibility;

/** The axes that head a column. Every table names the three releases. */
const headAxes = /** @type {const} */ ([
  "debugger",
  "toolkit",
  "driver",
  "arch",
  "condition",
]).filter(
  (axis, at) =>
    at < 3 ||
    columns.some((column) => column[axis] !== columns[0][axis]) ||
    (axis === "condition" && columns[0]?.condition),
);

/** @param {Column} column */
function columnName(column) {
  const named = headAxes.filter((axis) => column[axis]);
  return named.map((axis) => `${data.axis_names[axis]} ${column[axis]}`).join(", ");
}

/** @param {Column} column @returns {Placed[]} */
function cellsIn({ stacks }) {
  return stacks.flatMap((at) => data.rows[at].slots.map((slot) => ({ row: data.rows[at], slot })));
}

/** @param {Placed[]} cells */
function defectsIn(cells) {
  const ids = new Set(cells.flatMap(({ slot }) => slot.cell?.defects ?? []));
  return data.defects.filter(({ id }) => ids.has(id));
}

/** A version's last part is smaller, and a phone leaves it out. @param {string} text @param {number} kept */
function release(text, kept) {
  const parts = /^[\d.]+$/.test(text) ? text.split(".") : [text];
  const rest = parts.slice(kept).map((part) => `.${part}`);
  return [parts.slice(0, kept).join("."), element("small", {}, rest)];
}

function compatibilityHead() {
  const rows = headAxes.map((axis) => {
    const boxes = runsOf(columns, (column) => (axis === "debugger" ? column.debugger : column.id));
    return element("tr", {}, [
      element("th", { scope: "row" }, [data.axis_names[axis]]),
      ...boxes.map((box) => {
        const attributes = { scope: "col", colspan: `${box.length}`, title: box[0][axis] };
        const text = release(
          box[0][axis].replace(/^NVIDIA /, "") || "–",
          axis === "driver" ? 1 : 2,
        );
        return element("th", attributes, [element("div", {}, text)]);
      }),
    ]);
  });
  return element("thead", {}, rows);
}

/** @param {Line} line @param {Support} support */
function passes(line, { passed }) {
  return `${passed} of ${line.scenarios.length} pass`;
}

/** The worst level, and those that it must not hide. @param {Support} support */
function levelsOf({ level, has_unexplained, untested }) {
  const levels = new Set([level]);
  if (has_unexplained) levels.add("unexplained");
  if (untested > 0 && !["untested", "stored"].includes(level)) levels.add("partial");
  return [...levels];
}

/** @param {Line} line @param {Column} column */
function supportId(line, column) {
  return `${encodeURIComponent(line.id)}/${column.id}`;
}

/** @param {Line} line */
function compatibilityLine(line) {
  const cells = line.support.map((support, at) => {
    const words = levelsOf(support).map((level) => LEVELS[level].word);
    const isTested = !["untested", "unsupported"].includes(support.level);
    const cell = link(supportId(line, columns[at]), [
      element("div", {}, levelsOf(support).map(levelMark)),
      isTested &&
        element("small", {}, [
          `${support.passed}/${line.scenarios.length}`,
          element("span", {}, [" pass"]),
        ]),
    ]);
    cell.className = `level-${support.level}`;
    cell.style.setProperty("--passed", `${support.passed / line.scenarios.length}`);
    cell.ariaLabel = `${line.title} with ${columnName(columns[at])}: ${words.join(", ")}. ${passes(line, support)}`;
    return element("td", {}, [cell]);
  });
  return element("tr", {}, [element("th", { scope: "row" }, [line.title]), ...cells]);
}

function compatibilityFoot() {
  const defects = columns.map((column) => defectsIn(cellsIn(column)));
  /** @param {string} title @param {(at: number) => number | string} amount */
  const total = (title, amount) =>
    element("tr", {}, [
      element("th", { scope: "row" }, [title]),
      ...columns.map((_, at) => element("td", {}, [`${amount(at)}`])),
    ]);
  /** @param {"passed" | "untested"} key @returns {(at: number) => number} */
  const sum = (key) => (at) => lines.reduce((sum, line) => sum + line.support[at][key], 0);
  /** What did not run may hold more. @param {(defect: Defect) => boolean} isCounted @returns {(at: number) => string} */
  const met = (isCounted) => (at) =>
    `${defects[at].filter(isCounted).length}${sum("untested")(at) > 0 ? "+" : ""}`;
  return element("tfoot", {}, [
    total(`Passes, of ${scenarios.length}`, sum("passed")),
    columns.some((_, at) => sum("untested")(at) > 0) && total("Not tested", sum("untested")),
    data.defects.length > 0 &&
      total(
        "Known defects met",
        met(() => true),
      ),
    data.defects.length > 0 &&
      total(
        "Those with wrong answers",
        met(({ severity }) => severity === "wrong"),
      ),
  ]);
}

function drawCompatibility() {
  const found = foundScenarios();
  const shown = lines.filter((line) => line.scenarios.some((column) => found.has(column)));
  const body = element("tbody", {}, shown.map(compatibilityLine));
  compatibility.replaceChildren(compatibilityHead(), body);
  if (!isSearching()) compatibility.append(compatibilityFoot());
  compatibility.hidden = columns.length === 0 || shown.length === 0;
  resetTabStop(compatibility);
  fitCompatibility();
}

/** Leaves the cells' words out if they would push the newest releases off the screen. */
function fitCompatibility() {
  const box = /** @type {HTMLElement} */ (compatibility.parentElement);
  byId("overview").classList.remove("compact");
  byId("overview").classList.toggle("compact", box.scrollWidth > box.clientWidth);
}

addEventListener("resize", fitCompatibility);

function drawLevels() {
  const used = new Set(lines.flatMap((line) => line.support.flatMap(levelsOf)));
  for (const [level, { meaning }] of Object.entries(LEVELS)) {
    if (!used.has(level)) continue;
    byId("levels").append(
      element("div", {}, [element("dt", {}, [levelMark(level)]), element("dd", {}, [meaning])]),
    );
  }
  const isStored = columns.every(({ driver }) => driver.startsWith("stored"));
  const hasOneGpu = columns.length > 0 && !headAxes.includes("arch") && columns[0].arch !== "none";
  byId("gpu").textContent = hasOneGpu
    ? `on ${isStored ? "stored core dumps of " : ""}${columns[0].arch}`
    : "";
  const { absent } = data.compatibility;
  const notes = [
    "A cell shows the worst that this run saw. Open it for the defects and their workarounds.",
    absent.length > 0 && `This run did not test: ${absent.join("; ")}.`,
  ];
  byId("absent").textContent = columns.length > 0 ? notes.filter(Boolean).join(" ") : "";
}

/** The stacks that have no column: one entry for each reason, named by what its stacks have in common. */
function drawObstacles() {
  const groups = groupsOf(data.rows, ({ obstacle }) => (obstacle ? [obstacle.reason] : []));
  const entries = [...groups].map(([reason, rows]) => {
    const parts = rows.map(stackParts);
    const common = parts[0].filter((part) => parts.every((others) => others.includes(part)));
    const stacks = rows.map((row) =>
      element("li", {}, [link(row.obstacle?.cell ?? row.slots[0].id, [stackName(row)])]),
    );
    const { obstacle, slots } = rows[0];
    const fix = slots.find(({ id }) => id === obstacle?.cell)?.cell?.findings[0]?.fix;
    return element("details", { class: obstacle?.cannot_debug ? "bad" : "neutral" }, [
      element("summary", {}, [
        element("span", { class: "badge" }, [
          obstacle?.cannot_debug ? "cannot debug" : "not tested",
        ]),
        element("b", {}, [` ${common.join(", ") || count(rows.length, "stack")}: `]),
        reason,
      ]),
      element("p", { class: "lines" }, prose(fix ?? "")),
      element("ul", {}, stacks),
    ]);
  });
  entries.sort((a, b) => a.className.localeCompare(b.className));
  // Many reasons would push the table off the first screen.
  const rest = entries.length > 4 ? entries.splice(3) : [];
  const more = rest.length > 0 && folded(`${rest.length} more reasons`, element("div", {}, rest));
  byId("obstacles").append(...entries, more || "");
}

/** @param {Line} line @param {number} at The index of a column. @returns {Child[]} */
function supportView(line, at) {
  const cells = cellsIn(columns[at]).filter(({ slot }) => line.scenarios.includes(slot.column));
  const withStacks = columns[at].stacks.length > 1;
  const byKind = groupsOf(cells, ({ slot: { cell } }) => {
    if (cell?.unexplained) return ["unexplained"];
    if (cell?.defects.length) return cell.defects.map((id) => `defect/${id}`);
    return [cell?.outcome === "pass" ? "pass" : "untested"];
  });
  /** @param {string} kind */
  const list = (kind) => cellList(byKind.get(kind) ?? [], withStacks);
  const unplanned = line.scenarios.filter(
    (column) => !cells.some(({ slot }) => slot.column === column),
  );
  const names = unplanned.map((column) => scenarios[column].name).join(", ");
  const cards = defectsIn(cells).map((it) =>
    defectCard(it, byKind.get(`defect/${it.id}`) ?? [], withStacks),
  );
  return [
    element("h2", {}, [line.title]),
    paragraph(columnName(columns[at]), "emphasis"),
    element("p", {}, [
      ...levelsOf(line.support[at]).map(levelMark),
      ` ${passes(line, line.support[at])}`,
    ]),
    paragraph(`${LEVELS[line.support[at].level].meaning}.`, "quiet"),
    section("Failures that no known defect explains", [list("unexplained")]),
    section(count(cards.length, "known defect"), cards),
    section("Not tested", [
      list("untested"),
      paragraph(names && `Not planned here: ${names}`, "quiet"),
    ]),
    section("Passed", [list("pass")]),
  ];
}
