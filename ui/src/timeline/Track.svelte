<!-- One resource's bars and milestones on the time axis. -->
<script lang="ts">
  import type { Row } from '../generated/Row';
  import { pixel, type Scale } from './scale';
  import { barLabel } from './words';

  const { row, scale, elapsed }: { row: Row; scale: Scale; elapsed: () => number } = $props();

  const LETTER_PIXELS = 6;
  /** Closer milestones would only blur one another. */
  const MARK_PIXELS = 4;

  const clamp = (at: number): number => Math.round(Math.min(Math.max(pixel(scale, at), -8), scale.width + 8));

  const bars = $derived(
    row.bars.flatMap((bar, at) => {
      const [left, right] = [clamp(bar[2]), clamp(bar[3] ?? elapsed())];
      const last = at === row.bars.length - 1;
      if (right <= left && !last) return [];
      const [width, label] = [Math.max(right - left, 2), barLabel(bar)];
      const failed = last && (row.stuck || row.status === 'failed');
      return { left, width, activity: bar[0], failed, label: width > label.length * LETTER_PIXELS + 16 ? label : '' };
    }),
  );

  /** The start and the completion are the ends of the bars, and need no mark. */
  const marks = $derived.by(() => {
    const drawn: { left: number; doubt: number; failed: boolean }[] = [];
    for (const [kind, at, after] of row.marks) {
      if (kind === 'started' || kind === 'completed' || (kind === 'created' && row.bars.length < 2)) continue;
      const [left, previous] = [clamp(at), drawn.at(-1)];
      const failed = kind === 'failed' || kind === 'provisioner_failed';
      if (previous && left - previous.left < MARK_PIXELS) previous.failed ||= failed;
      else drawn.push({ left, doubt: left - clamp(after ?? at), failed });
    }
    return drawn;
  });
</script>

<div class="track" aria-hidden="true">
  {#each bars as { left, width, activity, failed, label }, at (at)}
    <span class={[activity, { failed }]} style:left="{left}px" style:width="{width}px">{label}</span>
  {/each}
  {#each marks as { left, doubt, failed }, at (at)}
    {#if doubt > MARK_PIXELS}<u style:left="{left - doubt}px" style:width="{doubt}px"></u>{/if}
    <i class={{ failed }} style:left="{left}px"></i>
  {/each}
</div>

<style>
  .track {
    position: relative;
    height: 100%;
    overflow: hidden;
    contain: strict;
  }
  .track > * {
    position: absolute;
    pointer-events: none;
  }
  span {
    top: 5px;
    height: 16px;
    border-radius: 3px;
    background: var(--bar-action);
    font-size: 11px;
    line-height: 16px;
    text-indent: 8px;
    white-space: nowrap;
  }
  .provisioner {
    background: var(--bar-provisioner);
  }
  span.failed {
    background: var(--bar-failed-stripe);
  }
  span.connecting {
    --ground: var(--bar-connecting);
    --stripe: var(--bar-connecting-stripe);
    background: linear-gradient(135deg, var(--ground) 25%, var(--stripe) 0 50%, var(--ground) 0 75%, var(--stripe) 0) 0
      0 / 8px 8px;
  }
  .connecting.failed {
    --ground: var(--bar-failed);
    --stripe: var(--bar-failed-stripe);
  }
  i {
    top: 8px;
    width: 10px;
    height: 10px;
    margin-left: -5px;
    background: var(--muted);
    clip-path: polygon(50% 5%, 95% 50%, 50% 95%, 5% 50%);
  }
  i.failed {
    background: var(--bad);
    clip-path: polygon(
      20% 0,
      50% 30%,
      80% 0,
      100% 20%,
      70% 50%,
      100% 80%,
      80% 100%,
      50% 70%,
      20% 100%,
      0 80%,
      30% 50%,
      0 20%
    );
  }
  /* The milestone was reached somewhere along this line. */
  u {
    top: 19px;
    height: 4px;
    border: solid var(--muted);
    border-width: 0 1px 1px;
  }
</style>
