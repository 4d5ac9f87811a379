<!-- One resource's change in a plan, which opens to show its attributes. -->
<script lang="ts">
  import type { ReviewedChange } from '../generated/ReviewedChange';
  import { words } from '../lib/format';
  import { ACTIONS } from '../lib/looks';
  import Chip from '../parts/Chip.svelte';
  import Icon from '../parts/Icon.svelte';
  import Differences from './Differences.svelte';

  const { change, expanded }: { change: ReviewedChange; expanded: boolean } = $props();
  let open = $derived(expanded);
  const remarks = $derived([
    change.deposed && 'deposed object',
    change.moved_from && `moved from ${change.moved_from}`,
    change.reason && words(change.reason.replace(/^[a-z]+_/, '')),
  ]);
</script>

<details bind:open>
  <summary class="line">
    <Icon icon={open ? 'down' : 'right'} tone="quiet" />
    <span class="action line whole"><Chip {...ACTIONS[change.action]} /></span>
    <span class="address">{change.address} <span class="muted">{remarks.filter(Boolean).join(' · ')}</span></span>
  </summary>
  {#if open}
    <div class="stack body">
      {#if change.differences.length > 0}
        <Differences
          differences={change.differences}
          anew={change.action === 'create' || change.action === 'replace'}
        />
      {:else}
        <p class="muted">No attribute changes.</p>
      {/if}
    </div>
  {/if}
</details>

<style>
  details {
    border-top: 1px solid var(--line);
  }
  summary {
    padding: 6px 0;
    cursor: pointer;
  }
  summary::-webkit-details-marker {
    display: none;
  }
  /* Never cut short: it is what the user agrees to. */
  .address {
    font-weight: 500;
    overflow-wrap: anywhere;
  }
  .address span {
    margin-left: 6px;
    font-weight: 400;
  }
  .action {
    width: 80px;
  }
  .body {
    gap: 4px;
    padding: 0 0 10px 30px;
  }
</style>
