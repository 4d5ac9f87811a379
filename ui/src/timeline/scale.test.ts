import { expect, test } from 'vitest';
import { extent, panned, ticks, zoomed } from './scale';

const whole = { from: 10_000, to: 110_000 };

test('zooming keeps the moment under the pointer, and ends at the whole run', () => {
  const close = zoomed(whole, 4, 0.2, whole);
  expect(close).toEqual({ from: 25_000, to: 50_000 });
  expect(zoomed(close ?? whole, 0.1, 0.5, whole)).toBeNull();
});

test('panning stops at either end', () => {
  const close = { from: 20_000, to: 30_000 };
  expect([-9, 99].map((share) => panned(close, share, whole)?.from)).toEqual([10_000, 100_000]);
});

test('a live axis holds still between steps, and leaves out the planning', () => {
  expect(extent(40_000, 101_000, true)).toEqual(extent(40_000, 102_000, true));
  expect(extent(40_000, 101_000, true)).toEqual({ from: 40_000, to: 110_000 });
});

test('there are a few round ticks at any scale', () => {
  expect(ticks({ ...whole, width: 300 })).toEqual([30_000, 60_000, 90_000]);
  for (const elapsed of [0, 7, 1e5, 1e9, 1e12]) {
    const count = ticks({ ...extent(0, elapsed, false), width: 500 }).length;
    expect(count).toBeGreaterThan(1);
    expect(count).toBeLessThan(10);
  }
});
