// Searching lines of output.

import type { Line } from '../generated/Line';
import type { Piece } from '../generated/Piece';

export const textOf = ([, pieces]: Line): string => pieces.reduce((text, [more]) => text + more, '');

/** Finds the text as it was typed, in any case. */
export const matcher = (text: string): RegExp => new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'gi');

/** The line's pieces, cut where a match starts or ends, each with whether it is inside one. */
export function highlighted(line: Line, pattern: RegExp | null): [Piece, boolean][] {
  if (!pattern) return line[1].map((piece) => [piece, false]);
  const edges = [...textOf(line).matchAll(pattern)].flatMap((match) => [match.index, match.index + match[0].length]);
  const parts: [Piece, boolean][] = [];
  let [start, passed] = [0, 0];
  for (const [text, colour, bold] of line[1]) {
    for (let from = 0; from < text.length;) {
      while ((edges[passed] ?? Infinity) <= start + from) passed++;
      const to = Math.min(text.length, (edges[passed] ?? Infinity) - start);
      parts.push([[text.slice(from, to), colour, bold], passed % 2 === 1]);
      from = to;
    }
    start += text.length;
  }
  return parts;
}
