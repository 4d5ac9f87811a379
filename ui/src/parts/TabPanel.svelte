<!-- The content of the chosen tab. -->
<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props {
    name: string;
    chosen: string;
    /** False when the content does its own scrolling. */
    sheet: boolean;
    children: Snippet;
  }

  const { name, chosen, sheet, children }: Props = $props();
</script>

{#key chosen}
  <div
    class={sheet ? 'sheet' : 'fill'}
    role="tabpanel"
    id="{name}-panel"
    aria-labelledby="{name}-{chosen}"
    tabindex={sheet ? 0 : -1}
  >
    {@render children()}
  </div>
{/key}
