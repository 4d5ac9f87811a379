// Zooming and panning the timeline with a wheel, a touchpad or a drag.

import type { Attachment } from 'svelte/attachments';
import { on } from 'svelte/events';
import type { Lens } from './lens.svelte';

/** A turn of the wheel by this many pixels doubles or halves the scale. */
const DOUBLING_PIXELS = 150;

/** `axis` gives the place of the time axis on the screen. */
export function gestures(lens: Lens, axis: () => DOMRect): Attachment<HTMLElement> {
  function wheel(event: WheelEvent): void {
    const zooming = event.ctrlKey || event.metaKey;
    if (!zooming && !event.shiftKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    const { left, width } = axis();
    const anchor = Math.min(Math.max((event.clientX - left) / width, 0), 1);
    if (zooming) lens.zoom(2 ** (-event.deltaY / DOUBLING_PIXELS), anchor);
    else lens.pan((event.deltaX || event.deltaY) / width);
  }

  let previous = 0;
  function drag(event: PointerEvent): void {
    if (event.type === 'pointermove' && event.buttons === 1 && lens.closeUp)
      lens.pan((previous - event.clientX) / axis().width);
    previous = event.clientX;
  }

  return (element) => {
    const listeners = [
      on(element, 'wheel', wheel, { passive: false }),
      on(element, 'pointerdown', drag),
      on(element, 'pointermove', drag),
    ];
    return () => listeners.forEach((remove) => remove());
  };
}
