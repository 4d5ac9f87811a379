<!-- One resource across runs, which is where a sporadic fault shows. -->
<script lang="ts">
  import type { ResourceOutcome } from '../generated/ResourceOutcome';
  import { app } from '../lib/app.svelte';
  import { resourceTrend } from '../lib/desktop';
  import { counted, day, minute, span } from '../lib/format';
  import { codeLabel, STATE_OF, STATES } from '../lib/looks';
  import Code from '../parts/Code.svelte';
  import Empty from '../parts/Empty.svelte';
  import Icon from '../parts/Icon.svelte';

  const { id, address }: { id: string; address: string } = $props();

  function described({ started_at, status, code, time_to_port }: ResourceOutcome): string {
    const port = time_to_port === null ? null : `port open after ${span(time_to_port)}`;
    return [`${day(started_at)} ${minute(started_at)}`, status, code && codeLabel(code), port]
      .filter(Boolean)
      .join(', ');
  }
</script>

{#await resourceTrend(id, address) then { points, failures, median_time_to_port, slowest_time_to_port, suggested_timeout }}
  {#if points.length === 0}
    <Empty title="No history yet">No finished run of this project has started this resource.</Empty>
  {:else}
    <div class="trend">
      <div class="stack">
        <p>
          <strong>
            {failures > 0 ? `Failed in ${failures} of` : 'Never failed in'}
            {counted(points.length, 'finished run')}.
          </strong>
        </p>
        {#if median_time_to_port !== null && slowest_time_to_port !== null && suggested_timeout !== null}
          <p>
            From created to port open usually takes {span(median_time_to_port)}, and at worst took
            {span(slowest_time_to_port)}. This leaves room for that:
          </p>
          <Code text={`timeout = "${span(suggested_timeout)}"`} what="the timeout" />
        {/if}
      </div>
      <div class="stack">
        <p class="muted">
          {slowest_time_to_port === null ? 'Each run' : 'Time to port open in each run'}, oldest first
        </p>
        <ol>
          {#each points as { run, outcome } (run)}
            {const { icon, tone } = $derived(STATES[STATE_OF[outcome.status]])}
            <li>
              <button
                type="button"
                title={described(outcome)}
                aria-current={run === id}
                onclick={() => app.show(run, address)}
              >
                {#if outcome.time_to_port !== null}
                  <span class="muted figures">{span(outcome.time_to_port)}</span>
                  <span
                    class="column"
                    style:height="{2 + (56 * outcome.time_to_port) / Math.max(slowest_time_to_port ?? 0, 1)}px"
                  ></span>
                {/if}
                <Icon {icon} {tone} label={described(outcome)} />
              </button>
            </li>
          {/each}
        </ol>
      </div>
    </div>
  {/if}
{:catch problem}
  <Empty title="The history cannot be read">{problem}</Empty>
{/await}

<style>
  .trend {
    display: grid;
    grid-template-columns: minmax(220px, 1fr) minmax(0, 2fr);
    gap: 32px;
  }
  ol {
    display: flex;
    flex-wrap: wrap;
    gap: 8px 0;
  }
  button {
    display: flex;
    flex-direction: column;
    align-items: center;
    justify-content: end;
    gap: 3px;
    min-width: 36px;
    height: 100%;
    padding: 4px 2px;
    border-radius: 6px;
    font-size: 11px;
  }
  button:hover,
  button[aria-current='true'] {
    background: var(--chosen);
  }
  .column {
    width: 16px;
    border-radius: 3px 3px 0 0;
    background: var(--accent);
  }
</style>
