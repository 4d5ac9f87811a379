<!-- A row of tabs. The panel that goes with it is a `TabPanel` of the same name. -->
<script lang="ts" generics="T extends string">
  import { figure } from '../lib/format';
  import { shortcut } from '../lib/keys';

  interface Props {
    name: string;
    /** Each tab's label, and a count to show beside it. */
    tabs: [T, number?][];
    chosen: T;
    /** Binds the keys 1, 2 and so on. */
    numbered?: boolean;
  }

  let { name, tabs, chosen = $bindable(), numbered = false }: Props = $props();

  function onkeydown(event: KeyboardEvent, at: number): void {
    const to = { ArrowRight: at + 1, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key];
    const tab = to === undefined ? undefined : tabs.at(to % tabs.length);
    if (!tab) return;
    event.preventDefault();
    chosen = tab[0];
    document.getElementById(`${name}-${chosen}`)?.focus();
  }
</script>

<div role="tablist" aria-label={name}>
  {#each tabs as [tab, count], at (tab)}
    <button
      type="button"
      role="tab"
      id="{name}-{tab}"
      aria-selected={tab === chosen}
      aria-controls="{name}-panel"
      tabindex={tab === chosen ? 0 : -1}
      onclick={() => (chosen = tab)}
      onkeydown={(event) => onkeydown(event, at)}
      {@attach numbered && shortcut(String(at + 1))}
    >
      {tab}{#if count}<span class="chip figures">{figure(count)}</span>{/if}
    </button>
  {/each}
</div>

<style>
  div {
    display: flex;
    flex: none;
    align-self: stretch;
    margin: 0 0 -1px -8px;
  }
  button {
    display: flex;
    align-items: center;
    gap: 5px;
    min-height: 32px;
    padding: 0 8px;
    border-bottom: 2px solid transparent;
    color: var(--muted);
    font-weight: 500;
  }
  button:hover,
  button[aria-selected='true'] {
    color: var(--text);
  }
  button[aria-selected='true'] {
    border-color: var(--accent);
  }
  .chip {
    padding: 0 5px;
    font-size: 11px;
  }
</style>
