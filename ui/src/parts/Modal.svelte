<!-- A dialog with one main action. Enter takes it, and Escape closes the dialog. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { app } from '../lib/app.svelte';
  import Button from './Button.svelte';
  import Problem from './Problem.svelte';

  interface Props {
    title: string;
    /** When `run` fails, the dialog stays and says why. */
    action?: { label: string; danger?: boolean; run: () => Promise<unknown> };
    wide?: boolean;
    children: Snippet;
  }

  const { title, action, wide = false, children }: Props = $props();
  let problem = $state('');
  let busy = $state(false);

  function modal(dialog: HTMLDialogElement): () => void {
    const opener = document.activeElement;
    dialog.showModal();
    return () => opener instanceof HTMLElement && opener.focus();
  }

  function onsubmit(event: SubmitEvent): void {
    event.preventDefault();
    if (busy || !action) return;
    [busy, problem] = [true, ''];
    action
      .run()
      .catch((error: unknown) => (problem = String(error)))
      .finally(() => (busy = false));
  }

  const close = (): null => (app.dialog = null);
</script>

<dialog class={{ wide }} aria-labelledby="dialog-title" onclose={close} {@attach modal}>
  <form class="stack" {onsubmit}>
    <h2 id="dialog-title">{title}</h2>
    {@render children()}
    <Problem text={problem} />
    <div class="line">
      <Button label={action ? 'Cancel' : 'Close'} onclick={close} />
      {#if action}
        <Button
          type="submit"
          label={busy ? `${action.label}…` : action.label}
          kind={action.danger ? 'danger' : 'primary'}
          aria-busy={busy}
        />
      {/if}
    </div>
  </form>
</dialog>

<style>
  dialog {
    width: 520px;
    padding: 20px;
    border: 1px solid var(--edge);
    border-radius: 12px;
    background: var(--page);
    color: inherit;
  }
  dialog.wide {
    width: 820px;
  }
  dialog::backdrop {
    background: var(--shade);
  }
  form {
    gap: 14px;
  }
  h2 {
    font-size: 15px;
  }
  .line {
    justify-content: end;
  }
</style>
