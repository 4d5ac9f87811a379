<!-- A scrolling list of rows of one height, of which only those in view exist. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import type { HTMLAttributes } from 'svelte/elements';

  interface Props extends HTMLAttributes<HTMLDivElement> {
    count: number;
    height: number;
    /** Keeps the last row in view until the user scrolls away from it. */
    tail?: boolean;
    /** The position of the row that has the id `active-row`, for a screen reader to follow. */
    active?: number;
    row: Snippet<[number]>;
  }

  const { count, height, tail = false, active = -1, row, ...rest }: Props = $props();
  /** Rows beyond each edge, since scrolling runs a little ahead of the script. */
  const SPARE = 4;

  let scroller: HTMLDivElement;
  let scrolled = $state(0);
  let viewport = $state(0);
  let atEnd = $state(true);

  const end = $derived(Math.max(0, count * height - viewport));
  const top = $derived(tail && atEnd ? end : Math.min(scrolled, end));
  const first = $derived(Math.max(0, Math.floor(top / height) - SPARE));
  const pool = $derived(Math.min(count - first, Math.ceil(viewport / height) + 2 * SPARE));
  const positions = $derived(Array.from({ length: pool }, (_, offset) => first + offset));

  /** A row that stays in view keeps its element. After a jump none stays, and the elements are refilled where they are. */
  let previous = { first: 0, turn: 0 };
  const turn = $derived.by(() => {
    const moved = Math.abs(first - previous.first) < pool ? first - previous.first : 0;
    previous = { first, turn: (previous.turn + moved + pool) % Math.max(pool, 1) };
    return previous.turn;
  });

  /** Where the script last scrolled to. That event can arrive after more rows have, and is not the user leaving. */
  let placed = 0;

  $effect(() => {
    if (!tail || !atEnd) return;
    scroller.scrollTop = end;
    placed = scroller.scrollTop;
  });

  function onscroll(): void {
    scrolled = scroller.scrollTop;
    atEnd = scrolled >= end - height || (atEnd && scrolled >= placed);
  }

  export function reveal(position: number): void {
    const at = position * height;
    scroller.scrollTop = Math.min(at, Math.max(scroller.scrollTop, at + height - scroller.clientHeight));
    onscroll();
  }

  export function rowsInView(): number {
    return Math.max(1, Math.floor(viewport / height));
  }
</script>

<div
  class="scroller"
  bind:this={scroller}
  bind:clientHeight={viewport}
  aria-activedescendant={positions.includes(active) ? 'active-row' : undefined}
  {onscroll}
  {...rest}
>
  <div class="space" style:height="{count * height}px">
    {#each positions as position, offset ((turn + offset) % pool)}
      <div class="slot" style:top="{position * height}px" style:height="{height}px">{@render row(position)}</div>
    {/each}
  </div>
</div>

<style>
  .scroller {
    flex: 1;
    min-height: 0;
    overflow: auto scroll;
    overflow-anchor: none;
    contain: strict;
  }
  .space {
    position: relative;
  }
  .slot {
    position: absolute;
    inset-inline: 0;
  }
</style>
