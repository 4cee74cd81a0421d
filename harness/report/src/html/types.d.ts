// The data that data.rs writes for the page's script.

interface Data {
  axes: string[];
  scenarios: Scenario[];
  rows: Row[];
  runs: string[];
  facts: Record<string, string>[];
  snapshots: string[];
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
  defect: string | null;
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

/** Gives the value of a cell that one filter compares. */
type FilterValue = (row: Row, slot: Slot) => string;

/** What an element may hold. An empty value is left out. */
type Child = Node | string | null | undefined | false;
