<!-- The cells of one resource's row. -->
<script lang="ts">
  import type { Row } from '../generated/Row';
  import { STATES } from '../lib/looks';
  import Address from '../parts/Address.svelte';
  import Host from '../parts/Host.svelte';
  import Icon from '../parts/Icon.svelte';
  import { stateOf } from './arrange';
  import type { Scale } from './scale';
  import Track from './Track.svelte';
  import { note } from './words';

  interface Props {
    row: Row;
    scale: Scale;
    elapsed: () => number;
    /** Under its module's heading. */
    nested: boolean;
    critical: boolean;
  }

  const { row, scale, elapsed, nested, critical }: Props = $props();
  const { text, time, tone } = $derived(note(row, elapsed));
</script>

<div class={['line', { nested, wide: row.target === null }]}>
  <Icon {...STATES[stateOf(row)]} />
  <Address text={nested && row.module ? row.address.slice(row.module.length + 1) : row.address} />
  {#if critical}<span class="line whole" title="On the critical path">
      <Icon icon="path" tone="busy" label="on the critical path" />
    </span>{/if}
</div>
{#if row.target !== null}<div class="small"><Host host={row.target} terse /></div>{/if}
<Track {row} {scale} {elapsed} />
<div class="line small">
  <span class="clip grow toned" data-tone={tone} title={text}>{text}</span>
  <span class="muted figures">{time}</span>
</div>

<style>
  .nested {
    padding-left: 16px;
  }
  .wide {
    grid-column: span 2;
  }
  .small {
    font-size: 12px;
  }
</style>
