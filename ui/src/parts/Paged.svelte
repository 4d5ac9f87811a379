<!-- The start of a list whose items differ in height, and a button for more of it. -->
<script lang="ts" generics="T">
  import type { Snippet } from 'svelte';
  import { figure } from '../lib/format';

  interface Props {
    items: T[];
    first?: number;
    /** Draws the items that are shown. */
    children: Snippet<[T[]]>;
  }

  const { items, first = 50, children }: Props = $props();
  const STEP = 200;
  let extra = $state(0);
  const left = $derived(items.length - first - extra);
</script>

{@render children(items.slice(0, first + extra))}
{#if left > 0}
  <p>
    <button type="button" class="link" onclick={() => (extra += STEP)}>
      Show {left > STEP ? `${STEP} of ${figure(left)}` : left} more
    </button>
  </p>
{/if}
