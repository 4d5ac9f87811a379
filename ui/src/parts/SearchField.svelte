<!-- A field that narrows a list as one types. Escape clears it, and then leaves it. -->
<script lang="ts">
  import { shortcut } from '../lib/keys';
  import Icon from './Icon.svelte';

  let { label, key, value = $bindable() }: { label: string; key?: string; value: string } = $props();
  let input: HTMLInputElement;

  export function focus(): void {
    input.focus();
  }

  function onkeydown(event: KeyboardEvent): void {
    if (event.key !== 'Escape') return;
    if (value) value = '';
    else input.blur();
  }
</script>

<label>
  <Icon icon="search" />
  <input
    class="field"
    placeholder={label}
    aria-label={label}
    spellcheck="false"
    bind:this={input}
    bind:value
    {onkeydown}
    {@attach key ? shortcut(key) : undefined}
  />
  {#if key && !value}<kbd aria-hidden="true">{key}</kbd>{/if}
</label>

<style>
  label {
    position: relative;
    display: flex;
    flex: 1;
    align-items: center;
    min-width: 90px;
    max-width: 260px;
  }
  label :global(svg) {
    position: absolute;
    left: 8px;
    color: var(--muted);
  }
  input {
    width: 100%;
    padding-left: 28px;
  }
  kbd {
    position: absolute;
    right: 5px;
    background: var(--raised);
  }
</style>
