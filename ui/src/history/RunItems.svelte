<!-- Runs under the day on which they started. -->
<script lang="ts">
  import type { Listing } from '../generated/Listing';
  import { capital, counted, day, minute, span } from '../lib/format';
  import { codeLabel, RUN_STATUSES, STATES, type Look } from '../lib/looks';
  import Empty from '../parts/Empty.svelte';
  import Icon from '../parts/Icon.svelte';
  import type { Runs } from './runs.svelte';

  interface Props {
    runs: Runs;
    current?: string;
    except?: string;
    onpick: (run: Listing) => void;
  }

  const { runs, current, except, onpick }: Props = $props();
  const shown = $derived(runs.list?.runs.filter((run) => run.id !== except));
  const dayOf = (run: Listing | undefined): string => (run ? day(Date.parse(run.started_at)) : '');
  const lookOf = (run: Listing): Look => (run.counts.stuck > 0 ? STATES.stuck : RUN_STATUSES[run.status]);

  function gist({ status, phase, cause, error, counts }: Listing): string {
    const total = Object.values(counts).reduce((sum, count) => sum + count);
    if (cause && status !== 'succeeded') return codeLabel(cause.code);
    if (status === 'running' && phase !== 'applying') return phase === 'approval' ? 'awaits approval' : 'planning';
    if (status === 'running') return `${counts.done} of ${total} done`;
    if (total > 0) return error ?? counted(total, 'resource');
    return error ?? (status === 'succeeded' ? 'no changes' : 'ended early');
  }
</script>

{#if runs.problem}
  <p class="problem toned" data-tone="warn" role="alert">{capital(runs.problem)}</p>
{:else if shown?.length === 0}
  <Empty title={runs.search ? 'No run matches' : 'No runs yet'} />
{:else if shown}
  <ul>
    {#each shown as run, at (run.id)}
      <li>
        {#if dayOf(run) !== dayOf(shown[at - 1])}<p class="day muted">{dayOf(run)}</p>{/if}
        <button type="button" aria-current={run.id === current} data-run={run.id} onclick={() => onpick(run)}>
          <Icon {...lookOf(run)} />
          <span class="clip">
            <strong>{run.project}</strong>
            <span class="muted">{run.operation}</span>
          </span>
          <span class="small figures">{minute(Date.parse(run.started_at))}</span>
          <span class="small clip gist">
            {run.workspace && run.workspace !== 'default' ? `${run.workspace} · ` : ''}{gist(run)}
          </span>
          <span class="small figures">{run.status === 'running' ? 'live' : span(run.duration_ms)}</span>
        </button>
      </li>
    {/each}
  </ul>
  {#if runs.list?.more}<button type="button" class="link" onclick={runs.more}>Show older runs</button>{/if}
{/if}

<style>
  .day {
    padding: 10px 8px 4px;
    font-size: 11px;
    font-weight: 600;
  }
  li button {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr) auto;
    align-items: center;
    gap: 0 8px;
    width: 100%;
    padding: 6px 8px;
    border-radius: 6px;
  }
  li button:hover {
    background: var(--hover);
  }
  li button[aria-current='true'] {
    background: var(--chosen);
  }
  .small {
    color: var(--muted);
    font-size: 12px;
  }
  .figures {
    text-align: right;
  }
  .gist {
    grid-column: 2;
  }
  .link,
  .problem {
    padding: 8px;
  }
</style>
