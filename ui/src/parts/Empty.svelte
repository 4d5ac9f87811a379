<!-- What stands in for content that is absent, on its way, or could not be had. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  const { title, children }: { title: string; children?: Snippet } = $props();
</script>

<div class="stack" role="status">
  <strong>{title}</strong>
  {#if children}<p class="muted">{@render children()}</p>{/if}
</div>

<style>
  div {
    align-items: center;
    gap: 2px;
    max-width: 520px;
    margin: auto;
    padding: 16px;
    text-align: center;
  }
</style>
