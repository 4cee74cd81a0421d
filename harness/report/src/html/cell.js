// One cell's details.

/** Parsed when the first cell is opened. @type {Record<string, string> | undefined} */
let transcripts;

/** @param {string} line */
function diffClass(line) {
  return { "+": "added", "-": "removed" }[line[0]] ?? "";
}

/** A transcript's line has seconds, then one character for its channel. @param {string} line */
function transcriptClass(line) {
  return { ">": "sent", "!": "removed" }[line.trimStart().split(" ")[1]] ?? "";
}

/** @param {Finding} finding */
function findingCard(finding) {
  return element("article", { class: "card" }, [
    element("h4", {}, [finding.cause, finding.detail && ` (${finding.detail})`]),
    paragraph(finding.summary),
    finding.evidence.length > 0 && listing(finding.evidence.join("\n")),
    paragraph(finding.check && `Check: ${finding.check}`),
    paragraph(finding.fix && `Fix: ${finding.fix}`),
  ]);
}

/** @param {Step} step @returns {Child[]} */
function stepRow({ step, seconds, failure }) {
  const mismatch = failure && listing(`expected: ${failure.expected}\nseen:     ${failure.seen}`);
  const time = element("span", { class: "time" }, [`${seconds.toFixed(2)} s`]);
  const what = element("div", {}, [time, element("code", {}, [step]), mismatch]);
  return [symbol(failure ? "fail" : "pass", false), what];
}

/** @param {Cell} cell */
function historyStrip({ history }) {
  const statuses = history.map(([run, outcome, reused]) => {
    const title = `${data.runs[run]}: ${outcome}${reused ? ", reused" : ""}`;
    const mark = symbol(outcome, false, reused);
    return element("span", { title, role: "img", "aria-label": title }, [mark]);
  });
  return statuses.length > 1 && element("p", { class: "strip" }, statuses);
}

/** @param {string} id @param {Cell} cell */
function transcript(id, cell) {
  if (!cell.transcript) return null;
  transcripts ??= JSON.parse(byId("transcripts").textContent ?? "");
  const text = transcripts?.[id];
  if (text !== undefined) return listing(text, transcriptClass);
  return paragraph(`The transcript is not in this page. See ${cell.transcript} in the run.`);
}

/** @param {Slot} slot @param {Cell} cell @returns {Child[]} */
function details({ id, column }, cell) {
  const tries = cell.tries.map(({ outcome, cause, reason }) => {
    return [symbol(outcome, false), [outcome, cause, reason].filter(Boolean).join(", ")];
  });
  return [
    paragraph(cell.reason),
    paragraph(cell.node && `It ran on ${cell.node}.`, "quiet"),
    paragraph(cell.shared_try, "quiet"),
    ...cell.notes.map((note) => paragraph(note, "quiet")),
    section("Known defects", [
      defectList(data.defects.filter(({ id }) => cell.defects.includes(id))),
    ]),
    section("Findings", cell.findings.map(findingCard)),
    section("History, oldest first", [historyStrip(cell), paragraph(cell.first_failure)]),
    section("Failed checks", [table(cell.failed_checks.map((check) => [check]))]),
    section("Steps", [table(cell.steps.map(stepRow))]),
    section("Tries", [table(tries)]),
    section("Differences from the accepted snapshot", [cell.diff && listing(cell.diff, diffClass)]),
    section("Bug report", [
      cell.reportable && listing(`warpcheck report RUN --format issue --cell ${id}`),
    ]),
    reproducer(scenarios[column].name),
    folded("Facts", table(Object.entries(data.facts[cell.facts]))),
    folded("Snapshot", cell.snapshot !== null && listing(data.snapshots[cell.snapshot])),
    folded("Transcript", transcript(id, cell)),
  ];
}

/** @param {Placed} placed @returns {Child[]} */
function cellView({ row, slot }) {
  const { name, about } = scenarios[slot.column];
  const { cell } = slot;
  const baseline = cell?.baseline ? ` · baseline: ${cell.baseline}` : "";
  const time = cell ? ` · ${cell.seconds.toFixed(2)} s` : "";
  return [
    element("h2", {}, [symbol(slot.status, slot.unexpected), name]),
    paragraph(about, "quiet"),
    paragraph(row.name, "stack"),
    paragraph(inWords(slot) + baseline + time, "emphasis"),
    ...(cell ? details(slot, cell) : [paragraph("This cell was planned and has no result.")]),
  ];
}
