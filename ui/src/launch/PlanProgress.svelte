<!-- A plan that is being made: how far it has got, and what holds it up. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { counted, wholeSpan } from '../lib/format';
  import FindingCard from '../parts/FindingCard.svelte';
  import { Run } from '../run/run.svelte';

  const { id }: { id: string } = $props();
  const run = new Run(untrack(() => id));
</script>

<p class="muted figures">
  {wholeSpan(run.elapsed)} · {counted(run.progress?.refreshed ?? 0, 'resource')} refreshed · {counted(
    run.rows.length,
    'change',
  )} so far
</p>
{#each run.causes.filter((cause) => cause.addresses.length === 0) as { finding }, at (at)}
  <div class="box"><FindingCard {finding} /></div>
{/each}
