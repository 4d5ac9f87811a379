<!-- Named values under a heading. Those without a value are left out, and with none, so is the heading. -->
<script lang="ts">
  import Paged from './Paged.svelte';

  const { title, facts }: { title: string; facts: [string, string | null | undefined][] } = $props();
  const known = $derived(facts.filter(([, value]) => value));
</script>

{#if known.length > 0}
  <div class="stack">
    <h2>{title}</h2>
    <Paged items={known}>
      {#snippet children(shown)}
        <dl>
          {#each shown as [name, value], at (at)}
            <dt class="muted">{name}</dt>
            <dd><pre>{value}</pre></dd>
          {/each}
        </dl>
      {/snippet}
    </Paged>
  </div>
{/if}

<style>
  dl {
    display: grid;
    grid-template-columns: fit-content(40%) minmax(0, 1fr);
    align-items: baseline;
    gap: 4px 20px;
  }
  dt {
    min-width: 84px;
    overflow-wrap: anywhere;
  }
</style>
