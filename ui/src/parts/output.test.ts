import { expect, test } from 'vitest';
import type { Line } from '../generated/Line';
import { highlighted, matcher } from './output';

const line: Line = [
  0,
  [
    ['a.b ', 1, false],
    ['A', 2, true],
    ['.bb axb', null, false],
  ],
];
const marked = (search: string): string[] =>
  highlighted(line, matcher(search)).map(([[text, colour], found]) => `${found ? `[${text}]` : text}${colour ?? ''}`);

test('a match is literal, ignores case, and may cross colours', () => {
  expect(marked('a.b')).toEqual(['[a.b]1', ' 1', '[A]2', '[.b]', 'b axb']);
});

test('matches that touch are both marked', () => {
  expect(marked('b').slice(4, 7)).toEqual(['.', '[b]', '[b]']);
});

test('pattern syntax is only text', () => {
  expect(marked('(.*[\\')).toEqual(['a.b 1', 'A2', '.bb axb']);
});
