<!-- Why something that the user asked for did not happen. -->
<script lang="ts">
  import { capital } from '../lib/format';
  import Icon from './Icon.svelte';

  const { text }: { text: string } = $props();
</script>

{#if text}
  <div class="box line" data-tone="bad" role="alert">
    <Icon icon="alert" tone="bad" />
    <p class="grow">{capital(text)}</p>
  </div>
{/if}

<style>
  div {
    flex: none;
    padding: 6px 10px;
    white-space: pre-wrap;
  }
</style>
