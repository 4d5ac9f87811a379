<!-- A resource's milestones with their exact times. -->
<script lang="ts">
  import type { Mark } from '../generated/Mark';
  import { exactSpan, instant } from '../lib/format';
  import { MILESTONES } from '../lib/looks';

  /** `near` is the time of the milestones to point out. */
  const { marks, origin, near }: { marks: Mark[]; origin: number; near?: number } = $props();
</script>

<ol>
  {#each marks as [kind, at, after], index (index)}
    <li class={{ near: at === near }}>
      <span>{MILESTONES[kind]}</span>
      <span class="figures">{instant(origin + at)}</span>
      <span class="figures muted">
        +{exactSpan(at - (marks[0]?.[1] ?? 0))}{after === null ? '' : `, or up to ${exactSpan(at - after)} sooner`}
      </span>
    </li>
  {/each}
</ol>

<style>
  ol {
    display: grid;
    grid-template-columns: repeat(3, max-content);
    gap: 2px 16px;
    font-size: 12px;
  }
  li {
    display: contents;
  }
  .near > :not(.muted) {
    color: var(--accent);
  }
</style>
