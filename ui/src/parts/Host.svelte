<!-- A host and port, which never passes an assumed one off as known. -->
<script lang="ts">
  import type { Host } from '../generated/Host';

  /** `terse` is for a narrow column: a question mark, with the words in the tooltip. */
  const { host, terse = false }: { host: Host; terse?: boolean } = $props();
  const doubt = $derived(host.assumed ? `${host.assumed} assumed` : '');
</script>

<span class="line muted figures" title={doubt ? `${host.label}, ${doubt}` : host.label}>
  <span class="clip">{host.label}</span>
  {#if doubt}
    <span class="whole toned" data-tone="warn" role="note" aria-label={doubt}>{terse ? '?' : `(${doubt})`}</span>
  {/if}
</span>

<style>
  .line {
    gap: 3px;
  }
</style>
