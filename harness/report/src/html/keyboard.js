// Each table is one stop for the Tab key, and the arrow keys move in it.

/**
 * The links that lie in a key's direction from a cell. The first is the one to focus.
 * @param {HTMLTableElement} grid @param {HTMLTableCellElement} from @param {string} key
 */
function linksTowards(grid, from, key) {
  const row = /** @type {HTMLTableRowElement} */ (from.parentElement);
  const across = [...row.cells];
  const down = [...grid.rows].map((other) => other.cells[from.cellIndex]);
  /** @type {Record<string, HTMLTableCellElement[]>} */
  const cells = {
    ArrowRight: across.slice(from.cellIndex + 1),
    ArrowLeft: across.slice(0, from.cellIndex).reverse(),
    ArrowDown: down.slice(row.rowIndex + 1),
    ArrowUp: down.slice(0, row.rowIndex).reverse(),
    Home: across,
    End: [...across].reverse(),
  };
  return cells[key]
    ?.map((cell) => (cell?.tagName === "TD" ? cell.querySelector("a") : null))
    .filter(Boolean);
}

/** Makes the first cell of a newly drawn table its stop. @param {HTMLTableElement} grid */
function resetTabStop(grid) {
  for (const link of grid.querySelectorAll("a")) link.tabIndex = -1;
  grid.querySelector("td a")?.setAttribute("tabindex", "0");
}

for (const grid of /** @type {NodeListOf<HTMLTableElement>} */ (
  document.querySelectorAll("[role=grid]")
)) {
  grid.addEventListener("keydown", (event) => {
    const from = /** @type {Element} */ (event.target).closest("td");
    const links = from && !event.altKey && linksTowards(grid, from, event.key);
    if (!links) return;
    event.preventDefault();
    links[0]?.focus();
  });
  grid.addEventListener("focusin", (event) => {
    const cell = /** @type {Element} */ (event.target).closest("td a");
    if (cell) grid.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    cell?.setAttribute("tabindex", "0");
  });
}
