<!-- Saves a run as a file, in any of the formats. -->
<script lang="ts">
  import type { Share } from '../generated/Share';
  import { app } from '../lib/app.svelte';
  import { saveRun, suggestPath } from '../lib/desktop';
  import Modal from '../parts/Modal.svelte';
  import Options from '../parts/Options.svelte';
  import PathField from '../parts/PathField.svelte';
  import Problem from '../parts/Problem.svelte';

  const { id }: { id: string } = $props();

  const FORMATS: [Share, string, string][] = [
    ['export', 'Whole run', 'Opens in applywatch on another machine'],
    ['markdown', 'Markdown', 'Ready for a bug report'],
    ['html', 'HTML', 'One page with the timeline, for any browser'],
    ['trace', 'Trace', 'Chrome trace events, for Perfetto'],
    ['json', 'JSON', 'For scripts'],
  ];

  let share: Share = $state('export');
  let path = $state('');
  let suggested = '';
  /** A path that was found to exist, and that the user is being asked about. */
  let taken: string | null = $state(null);

  $effect(() => {
    void suggestPath(id, share).then((suggestion) => {
      if (path === suggested) path = suggestion;
      suggested = suggestion;
    });
  });

  async function save(): Promise<boolean> {
    const to = path;
    const saved = await saveRun(id, share, to, taken === to);
    if (saved) app.say(`Saved ${to}`);
    else taken = to;
    return saved;
  }

  function copy(): void {
    app.copyReport(id);
    app.dialog = null;
  }
</script>

<Modal
  title="Export this run"
  action={{ label: taken === path ? 'Replace' : 'Save', danger: taken === path, run: save }}
>
  <Options name="Format" options={FORMATS} bind:chosen={share} />
  <PathField label="Save as" choice="new_file" bind:value={path} />
  <p class="muted">
    Known secrets are left out; addresses and output are not.
    <button type="button" class="link" onclick={copy}>Copy Markdown instead</button>
  </p>
  <Problem text={taken === path ? 'A file with this name exists.' : ''} />
</Modal>
