<!-- An apply started from the window: choose, plan, review, approve. -->
<script lang="ts">
  import type { Launch } from '../generated/Launch';
  import type { Planned } from '../generated/Planned';
  import type { PlanStep } from '../generated/PlanStep';
  import { app } from '../lib/app.svelte';
  import { approvePlan, discardPlan, makePlan } from '../lib/desktop';
  import Button from '../parts/Button.svelte';
  import Diagnostics from '../parts/Diagnostics.svelte';
  import Icon from '../parts/Icon.svelte';
  import Choices from './Choices.svelte';
  import Footer from './Footer.svelte';
  import Planning from './Planning.svelte';
  import Review from './Review.svelte';

  const STEPS = ['Choose', 'Plan', 'Review'];

  let launch: Launch = $state({
    dir: '',
    binary: '',
    workspace: '',
    var_files: [],
    targets: [],
    destroy: false,
    saved_plan: '',
  });
  /** What has happened so far, while planning goes on. */
  let steps: PlanStep[] | null = $state(null);
  let planned: Planned | null = $state.raw(null);
  let problem = $state('');
  let busy = $state(false);
  const at = $derived.by(() => (planned?.kind === 'ready' ? 2 : Number(steps !== null || planned?.kind === 'failed')));
  const workspace = $derived.by(() => (planned?.kind === 'ready' ? planned.workspace : launch.workspace));

  async function attempt(work: () => Promise<unknown>): Promise<void> {
    problem = '';
    await work().catch((error: unknown) => (problem = String(error)));
  }

  async function plan(init: boolean): Promise<void> {
    [steps, planned] = [[], null];
    await attempt(async () => (planned = await makePlan($state.snapshot(launch), init, (step) => steps?.push(step))));
    steps = null;
  }

  async function discard(): Promise<void> {
    busy = true;
    await attempt(discardPlan);
    [planned, busy] = [null, false];
  }

  async function approve(): Promise<void> {
    busy = true;
    await attempt(async () => {
      app.show(await approvePlan());
      app.launching = false;
    });
    busy = false;
  }
</script>

<header class="bar">
  <h1 class="clip grow">
    {#if at === 0}
      New apply
    {:else}
      {launch.dir.split(/[\\/]/).findLast(Boolean)}
      {#if workspace}<span class="muted">in workspace {workspace}</span>{/if}
    {/if}
  </h1>
  <ol class="line">
    {#each STEPS as step, index (step)}
      <li class="line" aria-current={index === at && 'step'}>
        {#if index > 0}<Icon icon="right" tone="quiet" />{/if}{step}
      </li>
    {/each}
  </ol>
</header>

{#if steps}
  <Planning {steps} />
  <Footer {problem}><Button label={busy ? 'Cancelling…' : 'Cancel'} disabled={busy} onclick={discard} /></Footer>
{:else if planned?.kind === 'ready'}
  <Review {planned} {problem} {busy} ondiscard={discard} onapprove={approve} />
{:else if planned?.kind === 'failed'}
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <section class="sheet" aria-label="Why there is no plan" tabindex="0">
    <div class="box" data-tone={planned.needs_init ? 'warn' : 'bad'} role="alert">
      <h2>{planned.needs_init ? 'This folder needs init first' : 'There is no plan'}</h2>
      <p>
        {planned.needs_init
          ? 'It installs the providers and modules and sets up the backend, and changes no infrastructure.'
          : 'Nothing was changed. Correct what Terraform reports below, and plan again.'}
      </p>
    </div>
    <Diagnostics diagnostics={planned.diagnostics} />
  </section>
  <Footer {problem}>
    <Button label="Back" onclick={discard} />
    <Button label="Plan again" kind={planned.needs_init ? undefined : 'primary'} onclick={() => plan(false)} />
    {#if planned.needs_init}<Button label="Run init and plan" kind="primary" onclick={() => plan(true)} />{/if}
  </Footer>
{:else}
  <Choices bind:launch {problem} onplan={() => plan(false)} />
{/if}

<style>
  header {
    height: 52px;
  }
  h1 span {
    font-weight: 400;
  }
  li {
    color: var(--muted);
  }
  li[aria-current='step'] {
    color: var(--accent);
    font-weight: 600;
  }
</style>
