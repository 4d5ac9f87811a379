<!-- Picks the run to compare with, starting from those of the same project. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import RunItems from '../history/RunItems.svelte';
  import { Runs } from '../history/runs.svelte';
  import { app, type Named } from '../lib/app.svelte';
  import Modal from '../parts/Modal.svelte';
  import SearchField from '../parts/SearchField.svelte';

  const { run }: { run: Named } = $props();
  const runs = new Runs(untrack(() => `project:"${run.project.split('"')[0]}"`));

  function onpick(other: Named): void {
    const [earlier, later] = other.started_at < run.started_at ? [other, run] : [run, other];
    [app.dialog, app.screen] = [null, { kind: 'compare', earlier, later }];
  }
</script>

<Modal title="Compare with which run?">
  <SearchField label="Search for a run" bind:value={runs.search} />
  <div class="stack runs"><RunItems {runs} except={run.id} {onpick} /></div>
</Modal>

<style>
  .runs {
    height: 280px;
    margin: -8px -8px 0;
    overflow-y: auto;
  }
</style>
