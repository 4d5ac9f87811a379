<!-- The buttons at the foot of a step, and why the last one pressed did not work. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import Problem from '../parts/Problem.svelte';

  const { problem, children }: { problem: string; children: Snippet } = $props();
</script>

<div class="stack">
  <Problem text={problem} />
  <div class="line">{@render children()}</div>
</div>

<style>
  .stack {
    flex: none;
    padding: 10px 16px;
    border-top: 1px solid var(--line);
    background: var(--side);
  }
  .line {
    justify-content: end;
  }
</style>
