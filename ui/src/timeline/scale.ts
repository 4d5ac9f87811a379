// The stretch of time that is in view, and the ticks of its axis. Times count from the run's start.

export interface Stretch {
  from: number;
  to: number;
}

/** A stretch laid over a width in pixels. */
export interface Scale extends Stretch {
  width: number;
}

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 6, 12].map((count) => count * HOUR),
];
const TICK_PIXELS = 60;
const SHORTEST = 20;

const stepOver = (least: number): number => STEPS.find((step) => step >= least) ?? Math.ceil(least / HOUR) * HOUR;

export const pixel = ({ from, to, width }: Scale, at: number): number => ((at - from) / (to - from)) * width;

/**
 * All there is to see. It leaves out the planning and the wait for approval, before the first resource `began`.
 * A live one grows in steps, so that the bars hold still in between.
 */
export function extent(began: number, elapsed: number, live: boolean): Stretch {
  const length = Math.max(elapsed - began, SHORTEST);
  const from = Math.max(0, began - (began % stepOver(length / 50)));
  if (!live) return { from, to: began + length * 1.02 };
  const step = stepOver(Math.max(length / 8, 5 * SECOND));
  return { from, to: Math.ceil((began + length + SECOND) / step) * step };
}

export function ticks({ from, to, width }: Scale): number[] {
  const step = stepOver(((to - from) * TICK_PIXELS) / Math.max(width, TICK_PIXELS));
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, count) => (first + count) * step);
}

/** Nothing when the whole would be in view. */
function within(from: number, length: number, whole: Stretch): Stretch | null {
  const start = Math.min(Math.max(from, whole.from), whole.to - length);
  return length >= whole.to - whole.from - 1 ? null : { from: start, to: start + length };
}

/** Magnifies by `factor`, keeping still the moment that lies `anchor` of the way across. */
export function zoomed({ from, to }: Stretch, factor: number, anchor: number, whole: Stretch): Stretch | null {
  const length = Math.max((to - from) / factor, SHORTEST);
  return within(from + (to - from - length) * anchor, length, whole);
}

/** Moves by a share of the stretch's length. */
export const panned = ({ from, to }: Stretch, share: number, whole: Stretch): Stretch | null =>
  within(from + (to - from) * share, to - from, whole);
