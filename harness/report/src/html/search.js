// The search, which narrows both tables and the list of defects.

const search = /** @type {HTMLInputElement} */ (byId("search"));

/** The words of some texts, each after a space. cuda-gdb spells "optimized", and warpcheck "optimised". @param {(string | null | undefined)[]} texts */
function searchable(texts) {
  const words = ` ${[...new Set(texts)].join(" ")}`.toLowerCase().replaceAll("z", "s");
  return words.replace(/[^\p{L}\p{N}]+/gu, " ");
}

/** What a user may have seen of a cell's failure. @param {Placed} placed */
function symptoms({ slot: { cell } }) {
  return cell?.cause ? [cell.cause, cell.reason, ...cell.steps.map((it) => it.failure?.seen)] : [];
}

function buildIndex() {
  const summaries = new Map(data.defects.map(({ id, summary }) => [id, `${id} ${summary}`]));
  const byScenario = groupsOf(placed, ({ slot }) => [`${slot.column}`]);
  const ofScenarios = data.compatibility.lines.flatMap(({ title, scenarios: columns }) =>
    columns.map((column) => {
      const { name, about, area } = scenarios[column];
      const cells = byScenario.get(`${column}`) ?? [];
      const defects = cells.flatMap(({ slot }) => slot.cell?.defects ?? []);
      const texts = [...cells.flatMap(symptoms), ...defects.map((id) => summaries.get(id))];
      return { column, text: searchable([title, name, about, area, ...texts]) };
    }),
  );
  const ofDefects = data.defects.map((defect) => {
    // The symptoms of a cell with several defects could be those of another.
    const own = cellsByDefect.get(defect.id)?.filter(({ slot }) => slot.cell?.defects.length === 1);
    const texts = (own ?? []).flatMap((it) => [scenarios[it.slot.column].name, ...symptoms(it)]);
    return { defect, text: searchable([defect.id, defect.summary, ...texts]) };
  });
  return { ofScenarios, ofDefects };
}

/** Built for the first search. @type {ReturnType<typeof buildIndex> | undefined} */
let index;

function searchIndex() {
  index ??= buildIndex();
  return index;
}

/** Whether each word of the search begins a word of the entry. @param {{text: string}} entry */
function isFound({ text }) {
  const words = searchable([search.value]).split(" ").filter(Boolean);
  return words.length > 0 && words.every((word) => text.includes(` ${word}`));
}

function isSearching() {
  return search.value.trim() !== "";
}

function foundScenarios() {
  const found = isSearching() ? searchIndex().ofScenarios.filter(isFound) : scenarios;
  return new Set(found.map(({ column }) => column));
}

function foundDefects() {
  if (!isSearching()) return data.defects;
  return searchIndex()
    .ofDefects.filter(isFound)
    .map(({ defect }) => defect);
}

function drawFound() {
  const shown = 5;
  const defects = foundDefects();
  const total = `${count(defects.length, "known defect")} and ${count(foundScenarios().size, "scenario")}`;
  const parts = [
    paragraph(`Found ${total}.`, "quiet"),
    defectList(defects.slice(0, shown)),
    defects.length > shown &&
      element("p", {}, [link("defects", [`All ${defects.length} defects`])]),
  ];
  byId("found").replaceChildren(element("div", {}, isSearching() ? parts : []));
}
