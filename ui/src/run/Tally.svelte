<!-- How many resources are in each state. Each count also filters the timeline. -->
<script lang="ts">
  import type { Counts } from '../generated/Counts';
  import { figure } from '../lib/format';
  import { STATES, type State } from '../lib/looks';
  import Icon from '../parts/Icon.svelte';

  let { counts, planned, only = $bindable() }: { counts: Counts; planned: boolean; only: State | null } = $props();
  const states = $derived((Object.keys(STATES) as State[]).filter((state) => counts[state] > 0 || state === only));
</script>

<div role="group" aria-label="Filter by status">
  {#each states as state (state)}
    {const { icon, tone, label } = $derived(STATES[state])}
    <button
      type="button"
      class="line figures"
      aria-pressed={only === state}
      onclick={() => (only = only === state ? null : state)}
    >
      <Icon {icon} {tone} />
      <span>
        <strong>{figure(counts[state])}</strong>
        <span class="muted">{planned && state === 'waiting' ? 'planned' : label}</span>
      </span>
    </button>
  {/each}
</div>

<style>
  div {
    display: flex;
    min-width: 0;
    margin: 0 -6px 0 auto;
    overflow: auto hidden;
  }
  button {
    flex: none;
    gap: 4px;
    height: 26px;
    padding: 0 6px;
    border-radius: 6px;
    font-size: 12px;
  }
  button:hover {
    background: var(--hover);
  }
  button[aria-pressed='true'] {
    background: var(--chosen);
    box-shadow: inset 0 0 0 1px var(--accent);
  }
</style>
