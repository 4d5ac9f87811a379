<!-- How the user's reprobes of some hosts came out. Of several, it names the first that failed. -->
<script lang="ts">
  import { counted } from '../lib/format';
  import Icon from '../parts/Icon.svelte';
  import type { Run } from './run.svelte';

  const { run, addresses }: { run: Run; addresses: string[] } = $props();
  const asked = $derived(addresses.filter((address) => run.reprobes.has(address)));
  const settled = $derived(
    asked.flatMap((address) => {
      const result = run.reprobes.get(address);
      return result && result !== 'pending' ? { address, ...result } : [];
    }),
  );
  const failed = $derived(settled.filter((result) => !result.reachable));
  const shown = $derived(failed[0] ?? settled[0]);
</script>

<div role="status">
  {#if asked.length > settled.length}
    <p class="line"><Icon icon="probe" tone="busy" /> Probing {counted(asked.length - settled.length, 'host')}…</p>
  {:else if shown}
    <p class="line">
      <Icon icon={shown.reachable ? 'done' : 'failed'} tone={shown.reachable ? 'good' : 'bad'} />
      <span>
        {#if settled.length > 1}
          <strong>{settled.length - failed.length} of {settled.length} hosts can be reached.</strong>
          <span class="muted">{shown.address}:</span>
        {/if}
        {shown.text}
      </span>
    </p>
  {/if}
</div>

<style>
  p {
    padding-top: 6px;
  }
</style>
