// The time, for what is still running. No timer runs while nothing reads it.

import { createSubscriber } from 'svelte/reactivity';

const TICK_MILLIS = 500;

const subscribe = createSubscriber((update) => {
  const timer = setInterval(update, TICK_MILLIS);
  return () => clearInterval(timer);
});

export function now(): number {
  subscribe();
  return Date.now();
}
