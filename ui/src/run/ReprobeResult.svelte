<!-- How the user's reprobes of some hosts came out. -->
<script lang="ts">
  import { counted } from '../lib/format';
  import Icon from '../parts/Icon.svelte';
  import type { Run } from './run.svelte';

  const { run, addresses }: { run: Run; addresses: string[] } = $props();
  const results = $derived(addresses.flatMap((address) => run.reprobes.get(address) ?? []));
  const settled = $derived(results.filter((result) => result.state !== 'pending'));
  const failed = $derived(settled.filter((result) => result.state !== 'reachable'));
</script>

<div role="status">
  {#if results.length > settled.length}
    <p class="line"><Icon icon="probe" tone="busy" /> Probing {counted(results.length - settled.length, 'host')}…</p>
  {:else if settled.length > 0}
    <p class="line">
      <Icon icon={failed.length > 0 ? 'failed' : 'done'} tone={failed.length > 0 ? 'bad' : 'good'} />
      <span>
        {#if settled.length > 1}<strong>{settled.length - failed.length} of {settled.length} hosts answer.</strong>{/if}
        {(failed[0] ?? settled[0])?.text}
      </span>
    </p>
  {/if}
</div>

<style>
  p {
    padding-top: 6px;
  }
</style>
