<!-- A path that can be typed, or chosen in the system's dialog. -->
<script lang="ts">
  import type { Choice } from '../generated/Choice';
  import { app } from '../lib/app.svelte';
  import { choosePath } from '../lib/desktop';
  import { focused } from '../lib/keys';
  import Button from './Button.svelte';

  interface Props {
    label: string;
    choice: Choice;
    value: string;
    placeholder?: string;
    first?: boolean;
  }

  let { label, choice, value = $bindable(), placeholder, first = false }: Props = $props();
  const id = $props.id();

  function browse(): void {
    choosePath(choice, value).then((path) => (value = path ?? value), app.complain);
  }
</script>

<div class="stack">
  <label for={id}><strong>{label}</strong></label>
  <div class="line">
    <input {id} class="field mono grow" spellcheck="false" {placeholder} bind:value {@attach first && focused} />
    <Button label="Browse" aria-label="Browse: {label}" icon="folder" onclick={browse} />
  </div>
</div>

<style>
  .stack {
    gap: 4px;
  }
</style>
