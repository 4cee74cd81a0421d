// The known defects that the run met, with their workarounds and reproducers.

/** What a cell of the compatibility table can say, the worst first. @type {Record<string, Level>} */
const LEVELS = {
  wrong: { symbol: "≠", word: "Wrong answer", meaning: "A wrong value or line, with no warning" },
  lost: { symbol: "✕", word: "Miss or crash", meaning: "A missed stop, a hang or a crash" },
  unavailable: {
    symbol: "∅",
    word: "Refusal",
    meaning: "An error, or <optimized out>",
  },
  cosmetic: { symbol: "≈", word: "Cosmetic", meaning: "The answer is right, but badly shown" },
  unexplained: {
    symbol: "!",
    word: "Unexplained",
    meaning: "A failure that no known defect explains",
  },
  works: { symbol: "✓", word: "Works", meaning: "Every scenario of the row passed" },
  partial: { symbol: "◐", word: "Partly tested", meaning: "Some scenarios of the row did not run" },
  stored: {
    symbol: "○",
    word: "Dumps only",
    meaning: "None failed on stored core dumps. No live kernel was tested",
  },
  unsupported: {
    symbol: "–",
    word: "Unsupported",
    meaning: "These builds or this machine lack what it needs",
  },
  untested: { symbol: "?", word: "Not tested", meaning: "Nothing is known" },
};

const cellsByDefect = groupsOf(placed, ({ slot }) => slot.cell?.defects ?? []);

/** @param {string} level */
function levelMark(level) {
  const { symbol, word } = LEVELS[level];
  return element("span", { class: `level level-${level}` }, [
    element("b", { "aria-hidden": "true" }, [symbol]),
    element("span", {}, [word]),
  ]);
}

/** Such as `cuda-gdb 13.0, 13.1`. @param {Defect} defect */
function affected({ tool, build, wrong }) {
  return `${build ? `${build}'s ` : ""}${tool} ${wrong.join(", ")}`;
}

/** @param {Defect[]} defects */
function defectList(defects) {
  const items = defects.map((defect) =>
    element("li", {}, [
      levelMark(defect.severity),
      link(`defect/${defect.id}`, prose(defect.summary)),
      element("span", { class: "quiet" }, [affected(defect)]),
    ]),
  );
  return items.length > 0 && element("ul", { class: "defects" }, items);
}

function drawDefects() {
  byId("defects").hidden = data.defects.length === 0;
  byId("defect-list").replaceChildren(defectList(foundDefects()) || "None fits the search.");
}

/** The files and commands that repeat a built-in scenario without warpcheck. @param {string} name */
function reproducer(name) {
  if (!Object.hasOwn(data.reproducers, name)) return null;
  const { sources, build, script, debug } = data.reproducers[name];
  const files = [["session.gdb", script.join("\n")], ...Object.entries(sources)];
  return folded(
    "Reproducer",
    element("div", {}, [
      paragraph("Save the files below, set ARCH to your GPU's, such as sm_90, and run:", "quiet"),
      listing([...build, debug].join("\n")),
      ...files.flatMap(([file, text]) => [element("h4", {}, [file]), listing(text)]),
    ]),
  );
}

/** @param {Defect} defect */
function blame(defect) {
  const verb = defect.at_fault === "package" ? "The packager's damage to" : "Seen in";
  const right = defect.right.length > 0 ? ` Right in ${defect.right.join(", ")}.` : "";
  return `${verb} ${affected(defect)}.${right}${defect.intermittent ? " It comes and goes." : ""}`;
}

/** @param {Defect} defect @param {Placed[]} cells Those that show it. @param {boolean} withStacks */
function defectCard(defect, cells, withStacks) {
  // The failed checks of a cell with several defects could be those of another.
  const plain = cells.find(({ slot }) => slot.cell?.defects.length === 1);
  const failed = plain?.slot.cell?.steps.find((step) => step.failure);
  return element("article", { class: "card defect" }, [
    element("p", {}, [levelMark(defect.severity), link(`defect/${defect.id}`, [defect.id])]),
    element("h4", {}, prose(defect.summary)),
    paragraph(blame(defect), "quiet"),
    failed?.failure &&
      listing(
        `${failed.step}\nexpected: ${failed.failure.expected}\nseen:     ${failed.failure.seen}`,
      ),
    element("p", {}, [element("b", {}, ["Workaround. "]), ...prose(defect.workaround)]),
    reproducer(scenarios[(plain ?? cells[0]).slot.column].name),
    folded(`Seen in ${count(cells.length, "session")}`, cellList(cells, withStacks)),
  ]);
}

/** @param {Defect} defect @returns {Child[]} */
function defectView(defect) {
  return [
    element("h2", {}, ["Known defect"]),
    defectCard(defect, cellsByDefect.get(defect.id) ?? [], true),
    section("Whose fault it is", [element("p", {}, prose(defect.control))]),
    section("Bug report", [listing(`warpcheck report RUN --format issue --cell ${defect.id}`)]),
  ];
}
