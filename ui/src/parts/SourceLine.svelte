<!-- A line of the configuration, with its place. -->
<script lang="ts">
  import type { Source } from '../generated/Source';

  const { source }: { source: Source | null } = $props();
</script>

{#if source}
  <p class="mono"><span class="muted">{source.file}:{source.line}</span> {source.text?.trim()}</p>
{/if}

<style>
  p {
    padding-left: 8px;
    border-left: 2px solid var(--edge);
  }
  span {
    margin-right: 6px;
  }
</style>
