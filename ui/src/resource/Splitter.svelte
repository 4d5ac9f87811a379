<!-- The top edge of a pane at the foot of the window, which can be dragged or moved with the arrow keys. -->
<script lang="ts">
  /** `share` is the pane's height, in percent of the window's. */
  let { share = $bindable() }: { share: number } = $props();
  const [LEAST, MOST, STEP] = [20, 75, 5];

  function resize(to: number): void {
    share = Math.round(Math.min(Math.max(to, LEAST), MOST) * 10) / 10;
  }

  function onpointerdown(event: PointerEvent & { currentTarget: HTMLElement }): void {
    event.preventDefault();
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  function onpointermove(event: PointerEvent & { currentTarget: HTMLElement }): void {
    if (event.currentTarget.hasPointerCapture(event.pointerId)) resize(100 - (event.clientY / innerHeight) * 100);
  }
</script>

<div
  role="slider"
  aria-label="Height of the resource pane"
  aria-orientation="vertical"
  aria-valuenow={share}
  aria-valuemin={LEAST}
  aria-valuemax={MOST}
  tabindex="0"
  {onpointerdown}
  {onpointermove}
  onkeydown={(event) => resize(share + ({ ArrowUp: STEP, ArrowDown: -STEP }[event.key] ?? 0))}
></div>

<style>
  div {
    position: absolute;
    inset: -3px 0 auto;
    height: 6px;
    cursor: row-resize;
  }
  div:hover {
    background: linear-gradient(transparent 2px, var(--accent) 0 4px, transparent 0);
  }
</style>
