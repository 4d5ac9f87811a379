<!-- History: search, the runs, and the ways to add one. -->
<script lang="ts">
  import { app } from '../lib/app.svelte';
  import { size } from '../lib/format';
  import { isPlain } from '../lib/keys';
  import Button from '../parts/Button.svelte';
  import SearchField from '../parts/SearchField.svelte';
  import { Attention } from './attention';
  import RunItems from './RunItems.svelte';
  import { Runs } from './runs.svelte';

  /** For this long after a key or a click, the user is taken to be in the middle of something. */
  const BUSY_MILLIS = 3000;
  const FILTERS = ['status:failed', 'since:7d', 'until:', 'project:', 'resource:', 'host:', 'code:'];

  const attention = new Attention();
  const runs = new Runs('');
  const current = $derived(app.screen.kind === 'run' ? app.screen.id : undefined);
  let field: SearchField;
  let touchedAt = 0;

  $effect(() => {
    if (!runs.list || (runs.search && app.screen.kind !== 'home')) return;
    const busy = app.dialog !== null || (document.hasFocus() && Date.now() - touchedAt < BUSY_MILLIS);
    const id = attention.next(runs.list.runs, app.screen, busy);
    if (id) app.show(id);
  });

  function touch(): void {
    touchedAt = Date.now();
  }

  function onkeydown(event: KeyboardEvent): void {
    touch();
    const by = { ']': 1, '[': -1 }[event.key];
    const all = runs.list?.runs ?? [];
    const to = by && isPlain(event) && all[all.findIndex((run) => run.id === current) + by];
    if (!to) return;
    app.show(to.id);
    document.querySelector(`[data-run="${CSS.escape(to.id)}"]`)?.scrollIntoView({ block: 'nearest' });
  }

  function addFilter(filter: string): void {
    runs.search = `${runs.search.trim()} ${filter}`.trimStart();
    field.focus();
  }

  function onsubmit(event: SubmitEvent): void {
    event.preventDefault();
    document.querySelector<HTMLElement>('nav [data-run]')?.focus();
  }
</script>

<svelte:window {onkeydown} onpointerdown={touch} onwheel={touch} />

<nav aria-label="Runs">
  <div class="stack top">
    <div class="line actions">
      <Button
        label={app.launching && app.screen.kind !== 'launch' ? 'Back to plan' : 'New apply'}
        icon="plus"
        keys={['n']}
        onclick={() => app.launch()}
      />
      <Button label="Open a file" icon="folder" terse="always" keys={['o']} onclick={() => (app.dialog = 'open')} />
    </div>
    <form role="search" {onsubmit}>
      <SearchField label="Search runs" key="s" bind:this={field} bind:value={runs.search} />
      <div class="line wrap filters">
        {#each FILTERS as filter (filter)}
          <button
            type="button"
            class="chip"
            tabindex="-1"
            onmousedown={(event) => event.preventDefault()}
            onclick={() => addFilter(filter)}
          >
            {filter}
          </button>
        {/each}
      </div>
    </form>
  </div>
  <div class="fill runs"><RunItems {runs} {current} onpick={(run) => app.show(run.id)} /></div>
  <div class="line foot">
    <span class="muted grow">{runs.list ? `${size(runs.list.bytes_used)} on disk` : ''}</span>
    <Button
      label="Keyboard shortcuts"
      icon="keyboard"
      kind="bare"
      terse="always"
      keys={['?']}
      onclick={() => (app.dialog = 'shortcuts')}
    />
  </div>
</nav>

<style>
  nav {
    display: flex;
    flex: none;
    flex-direction: column;
    width: clamp(200px, 19vw, 280px);
    border-right: 1px solid var(--line);
    background: var(--side);
    contain: strict;
  }
  .top {
    padding: 12px 10px 4px;
  }
  .actions > :global(:first-child) {
    flex: 1;
  }
  .filters {
    gap: 4px;
    margin-top: 6px;
  }
  /* They stay during a search, or a result would move away from under the click that took the focus. */
  form:not(:focus-within):has(:global(:placeholder-shown)) .filters {
    display: none;
  }
  .runs {
    padding: 0 6px 6px;
    overflow-y: auto;
  }
  .foot {
    padding: 4px 6px 4px 14px;
    border-top: 1px solid var(--line);
    font-size: 12px;
  }
</style>
