// The data that data.rs writes for the page's script.

interface Data {
  compatibility: { columns: Column[]; lines: Line[]; absent: string[] };
  defects: Defect[];
  reproducers: Record<string, Reproducer>;
  axes: string[];
  axis_names: Record<string, string>;
  scenarios: Scenario[];
  rows: Row[];
  runs: string[];
  facts: Record<string, string>[];
  snapshots: string[];
}

interface Column {
  id: string;
  debugger: string;
  toolkit: string;
  driver: string;
  arch: string;
  condition: string;
  stacks: number[];
}

interface Line {
  id: string;
  title: string;
  scenarios: number[];
  support: Support[];
}

interface Support {
  level: string;
  has_unexplained: boolean;
  passed: number;
  untested: number;
}

interface Level {
  symbol: string;
  word: string;
  meaning: string;
}

interface Defect {
  id: string;
  summary: string;
  severity: string;
  at_fault: string;
  tool: string;
  build: string | null;
  wrong: string[];
  right: string[];
  intermittent: boolean;
  control: string;
  workaround: string;
}

interface Reproducer {
  sources: Record<string, string>;
  build: string[];
  script: string[];
  debug: string;
}

interface Scenario {
  column: number;
  name: string;
  about: string;
  area: string;
  differs: boolean;
}

interface Label {
  text: string;
  version: string | null;
}

interface Row {
  name: string;
  labels: Label[];
  passes: string;
  host: string;
  obstacle: { cannot_debug: boolean; reason: string; cell: string | null } | null;
  slots: Slot[];
}

interface Slot {
  id: string;
  column: number;
  status: string;
  unexpected: boolean;
  cell: Cell | null;
}

interface Cell {
  outcome: string;
  verdict: string;
  cause: string | null;
  defects: string[];
  unexplained: boolean;
  reason: string | null;
  baseline: string | null;
  seconds: number;
  findings: Finding[];
  notes: string[];
  steps: Step[];
  failed_checks: string[];
  reportable: boolean;
  tries: { outcome: string; cause: string | null; reason: string | null }[];
  reused: string | null;
  shared_try: string | null;
  facts: number;
  node?: string;
  snapshot: number | null;
  diff: string | null;
  transcript: string | null;
  history: [run: number, outcome: string, reused: boolean][];
  first_failure: string | null;
}

interface Finding {
  cause: string;
  detail?: string;
  summary: string;
  evidence: string[];
  fix: string;
  check?: string;
}

interface Step {
  step: string;
  seconds: number;
  failure?: { expected: string; seen: string };
}

/** A cell and its stack. */
interface Placed {
  row: Row;
  slot: Slot;
}

/** Gives the value of a cell that one filter compares, if the cell has one. */
type FilterValue = (row: Row, slot: Slot) => string[];

/** What an element may hold. An empty value is left out. */
type Child = Node | string | null | undefined | false;
