<!-- Two runs side by side: what broke, what was fixed, and what got slower. -->
<script lang="ts">
  import type { ComparisonKind } from '../generated/ComparisonKind';
  import type { ComparisonSide } from '../generated/ComparisonSide';
  import { app, type Named } from '../lib/app.svelte';
  import { compareRuns } from '../lib/desktop';
  import { counted, day, figure, minute, span } from '../lib/format';
  import { RUN_STATUSES, STATE_OF, STATES, type Look } from '../lib/looks';
  import Address from '../parts/Address.svelte';
  import Button from '../parts/Button.svelte';
  import Chip from '../parts/Chip.svelte';
  import Empty from '../parts/Empty.svelte';
  import Icon from '../parts/Icon.svelte';
  import Paged from '../parts/Paged.svelte';

  const { earlier, later }: { earlier: Named; later: Named } = $props();

  const KINDS: [ComparisonKind, Look][] = [
    ['broke', { label: 'Newly failing', icon: 'failed', tone: 'bad' }],
    ['fixed', { label: 'Fixed', icon: 'done', tone: 'good' }],
    ['still_failing', { label: 'Still failing', icon: 'alert', tone: 'bad' }],
    ['unfinished', { label: 'No result in the later run', icon: 'unknown', tone: 'quiet' }],
    ['slower', { label: 'Slower', icon: 'clock', tone: 'warn' }],
    ['faster', { label: 'Faster', icon: 'clock', tone: 'good' }],
    ['added', { label: 'Only in the later run', icon: 'plus', tone: 'quiet' }],
    ['removed', { label: 'Only in the earlier run', icon: 'minus', tone: 'quiet' }],
  ];

  const difference = (from: number, to: number): string => `${to < from ? '−' : '+'}${span(Math.abs(to - from))}`;
</script>

{#snippet heading(title: string, run: Named, duration: number)}
  {const at = $derived(Date.parse(run.started_at))}
  <button type="button" class="box stack" onclick={() => app.show(run.id)}>
    <strong class="clip">{title}: {run.project} {run.operation}</strong>
    <span class="muted">{day(at)}, {minute(at)}</span>
    <span class="line"><Chip {...RUN_STATUSES[run.status]} /> <span class="figures">{span(duration)}</span></span>
  </button>
{/snippet}

{#snippet outcome(side: ComparisonSide | null, before?: number | null)}
  {#if side}
    <div>
      <p class="line">
        <Icon {...STATES[STATE_OF[side.status]]} label={undefined} />
        <span>
          {#if side.duration !== null && typeof before === 'number'}
            {span(side.duration)} <strong class="figures">{difference(before, side.duration)}</strong>
          {:else}
            {side.status}{side.duration === null ? '' : ` in ${span(side.duration)}`}
          {/if}
        </span>
      </p>
      {#if side.cause}
        <p class="muted note">{side.cause}</p>
      {:else if side.time_to_port !== null}
        <p class="muted note">port open after {span(side.time_to_port)}</p>
      {/if}
    </div>
  {:else}
    <span class="muted">not in this run</span>
  {/if}
{/snippet}

<header class="bar">
  <h1 class="grow">Compare runs</h1>
  <Button label="Close" keys={['Escape']} onclick={() => app.show(later.id)} />
</header>
{#await compareRuns(earlier.id, later.id)}
  <Empty title="Comparing…" />
{:then { changes, unchanged, duration_a, duration_b }}
  <div class="sheet">
    <div class="columns">
      <p class="muted">{counted(changes.length, 'difference')}<br />{counted(unchanged, 'resource')} came out alike</p>
      {@render heading('Earlier', earlier, duration_a)}
      {@render heading('Later', later, duration_b)}
    </div>
    {#each KINDS as [kind, look] (kind)}
      {const rows = $derived(changes.filter((change) => change.kind === kind))}
      {#if rows.length > 0}
        <section class="stack">
          <h2 class="line">
            <Icon {...look} label={undefined} />{look.label} <span class="chip">{figure(rows.length)}</span>
          </h2>
          <Paged items={rows} first={25}>
            {#snippet children(shown)}
              <ul>
                {#each shown as { address, a, b } (address)}
                  <li class="columns">
                    <button
                      type="button"
                      class="link line"
                      onclick={() => app.show(b ? later.id : earlier.id, address)}
                    >
                      <Address text={address} />
                    </button>
                    {@render outcome(a)}
                    {@render outcome(b, kind === 'slower' || kind === 'faster' ? a?.duration : null)}
                  </li>
                {/each}
              </ul>
            {/snippet}
          </Paged>
        </section>
      {/if}
    {/each}
    {#if changes.length === 0}<Empty title="No difference">
        Every resource ended the same way, in about the same time.
      </Empty>{/if}
  </div>
{:catch problem}
  <Empty title="The runs cannot be compared">{problem}</Empty>
{/await}

<style>
  header {
    height: 52px;
  }
  .columns {
    display: grid;
    grid-template-columns: repeat(3, minmax(0, 1fr));
    align-items: start;
    gap: 16px;
  }
  div.columns > p {
    align-self: end;
  }
  .box {
    gap: 3px;
  }
  .box:hover {
    background: var(--hover);
  }
  .box .clip {
    max-width: 100%;
  }
  li {
    padding: 6px 0;
    border-top: 1px solid var(--line);
  }
  li .link {
    min-height: 20px;
  }
  li > :not(:first-child) {
    padding-left: 13px;
  }
  li strong {
    margin-left: 4px;
  }
  .note {
    padding-left: 23px;
    font-size: 12px;
  }
</style>
