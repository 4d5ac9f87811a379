<!-- How far the latest attempt got at each hop. -->
<script lang="ts">
  import type { Ladder } from '../generated/Ladder';
  import { capital, words } from '../lib/format';
  import Host from '../parts/Host.svelte';
  import Icon from '../parts/Icon.svelte';

  const { ladders }: { ladders: Ladder[] } = $props();
</script>

<div class="stack">
  {#each ladders as { hop, host, rungs } (hop)}
    <div class="line wrap">
      {#if ladders.length > 1}<span class="line hop"><strong>{capital(hop)}</strong><Host {host} terse /></span>{/if}
      <ol class="line wrap" aria-label="Ladder to the {hop}">
        {#each rungs as { stage, passed, detail } (stage)}
          <li class="chip" data-tone={passed ? 'good' : passed === null ? 'quiet' : 'bad'} title={detail}>
            <Icon
              icon={passed ? 'check' : passed === null ? 'minus' : 'cross'}
              label={passed ? 'passed' : passed === null ? 'not reached' : 'failed'}
            />
            {stage === 'dns' ? 'DNS' : words(stage)}
          </li>
        {/each}
      </ol>
      <span class="muted">{rungs.find((rung) => rung.passed === false)?.detail}</span>
    </div>
  {/each}
</div>

<style>
  .hop {
    width: 200px;
  }
  ol {
    gap: 4px 10px;
  }
  li {
    position: relative;
  }
  li + li::before {
    content: '';
    position: absolute;
    left: -10px;
    width: 10px;
    border-top: 1px solid var(--edge);
  }
</style>
