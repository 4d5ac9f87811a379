// Which rows the timeline shows, and in what order.

import type { Code } from '../generated/Code';
import type { Row } from '../generated/Row';
import { STATE_OF, type State } from '../lib/looks';

export interface Filter {
  text: string;
  state: State | null;
  code: Code | null;
}

/** The heading of one module instance's rows. */
export interface Group {
  module: string;
  rows: Row[];
  folded: boolean;
}

export type Item = Row | Group;

export const isGroup = (item: Item): item is Group => 'rows' in item;

export const stateOf = (row: Row): State => (row.stuck ? 'stuck' : STATE_OF[row.status]);

const URGENCY: Record<State, number> = { stuck: 0, failed: 1, running: 3, unknown: 3, done: 5, waiting: 7, skipped: 7 };

/** Later than any start, and small enough that a sum with it is exact. */
const NEVER = 2 ** 44;

/** Trouble first, then what is running, each in the order of starting. An open finding lifts a row within its state. */
const rank = (row: Row): number =>
  (URGENCY[stateOf(row)] * 2 - (row.lead ? 1 : 0)) * 2 * NEVER + (row.marks[0]?.[1] ?? NEVER);

export function sorted(rows: Row[]): Row[] {
  const ranks = rows.map(rank);
  return rows.toSorted((a, b) => (ranks[a.index] ?? 0) - (ranks[b.index] ?? 0));
}

export function filtered(rows: Row[], { text, state, code }: Filter): Row[] {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const mentions = (row: Row): boolean => {
    const own = `${row.address} ${row.target?.label ?? ''} ${row.codes.join(' ')}`.toLowerCase();
    return words.every((word) => own.includes(word));
  };
  return rows.filter(
    (row) =>
      (!state || stateOf(row) === state) &&
      (!code || row.codes.includes(code)) &&
      (words.length === 0 || mentions(row)),
  );
}

/** Modules keep the order of their first rows, so the one in trouble leads. */
export function grouped(rows: Row[], folded: ReadonlySet<string>): Item[] {
  const groups = new Map<string, Group>();
  for (const row of rows) {
    const group = groups.get(row.module) ?? { module: row.module, rows: [], folded: folded.has(row.module) };
    groups.set(row.module, group);
    group.rows.push(row);
  }
  return [...groups.values()].flatMap((group): Item[] => (group.folded ? [group] : [group, ...group.rows]));
}
