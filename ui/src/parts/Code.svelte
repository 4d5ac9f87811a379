<!-- Text to paste somewhere, with a button that copies it. -->
<script lang="ts">
  import { app } from '../lib/app.svelte';
  import Button from './Button.svelte';

  const { text, what }: { text: string; what: string } = $props();
</script>

<div>
  <pre class="grow">{text}</pre>
  <Button label="Copy {what}" icon="copy" kind="bare" terse="always" onclick={() => app.copy(text, what)} />
</div>

<style>
  div {
    display: flex;
    padding: 2px 2px 2px 10px;
    border: 1px solid var(--line);
    border-radius: 6px;
    background: var(--side);
  }
  pre {
    padding: 5px 0;
  }
</style>
