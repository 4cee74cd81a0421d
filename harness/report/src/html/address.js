// The page's address holds all that a visitor has chosen, as `#TARGET?q=WORDS&FILTER=VALUE`. The
// target is a section, or what the dialog shows. The query is left alone: it may be a signed one.

const dialog = /** @type {HTMLDialogElement} */ (byId("cell"));

/** The search and the filters as they were last drawn. @type {string | undefined} */
let drawn;

/** The target that the dialog last showed. @type {string | undefined} */
let opened;

function readAddress() {
  const [target, choices] = location.hash.slice(1).split("?");
  return { target, choices };
}

function chosen() {
  const all = [["q", search.value], ...new FormData(filters)];
  return `${new URLSearchParams(all.filter(([, value]) => value).map((pair) => pair.map(String)))}`;
}

/** @param {string} target */
function writeAddress(target) {
  const choices = chosen();
  const hash = target || choices ? `#${target}${choices && `?${choices}`}` : "";
  history.replaceState(null, "", location.pathname + location.search + hash);
}

function draw() {
  if (drawn === chosen()) return;
  drawn = chosen();
  drawFound();
  drawCompatibility();
  drawMatrix();
  drawDefects();
}

/** What the dialog shows for a target, if it names anything. @param {string} target */
function viewOf(target) {
  const cell = placed.find(({ slot }) => slot.id === target);
  if (cell) return cellView(cell);
  const defect = data.defects.find(({ id }) => `defect/${id}` === target);
  if (defect) return defectView(defect);
  const at = columns.findIndex(({ id }) => target.endsWith(`/${id}`));
  const line = at >= 0 && lines.find((it) => supportId(it, columns[at]) === target);
  return line && supportView(line, at);
}

function followAddress() {
  const { target, choices } = readAddress();
  // The page's own links name no choices, and keep those that were made.
  if (choices !== undefined) {
    const wanted = new URLSearchParams(choices);
    search.value = wanted.get("q") ?? "";
    for (const select of filters.querySelectorAll("select"))
      select.value = wanted.get(select.name) ?? "";
  }
  draw();
  writeAddress(target);
  // The transcripts come last, so that the tables need not wait for them. A cell's details must.
  if (document.readyState === "loading" && target) {
    addEventListener("DOMContentLoaded", followAddress);
    return;
  }
  const view = viewOf(target);
  if (!view) {
    dialog.close();
    document.getElementById(target)?.scrollIntoView();
    return;
  }
  opened = target;
  const close = element("button", {}, ["Close"]);
  dialog.replaceChildren(
    element("div", {}, [element("form", { method: "dialog" }, [close]), ...view]),
  );
  dialog.querySelector("h2")?.setAttribute("id", "cell-title");
  if (!dialog.open) dialog.showModal();
  close.focus();
  dialog.scrollTop = 0;
}

/** A large matrix takes a while to draw, so a word that is being typed draws it once. */
let pendingChoice = 0;
function choose(delay = 0) {
  clearTimeout(pendingChoice);
  pendingChoice = setTimeout(() => {
    draw();
    writeAddress("");
  }, delay);
}

search.addEventListener("input", () => choose(placed.length / 50));
filters.addEventListener("change", () => choose());
filters.addEventListener("reset", () => {
  search.value = "";
  choose();
});
dialog.addEventListener("close", () => {
  if (!dialog.open && readAddress().target === opened) writeAddress("");
});
// The content fills the dialog, so a click on the dialog element is a click on the backdrop.
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
addEventListener("hashchange", followAddress);

drawLevels();
drawObstacles();
drawFilters();
drawLegend();
followAddress();
