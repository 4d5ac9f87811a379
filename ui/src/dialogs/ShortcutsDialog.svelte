<!-- The list of keyboard shortcuts. -->
<script lang="ts">
  import { SHORTCUTS } from '../lib/keys';
  import Modal from '../parts/Modal.svelte';
</script>

<Modal title="Keyboard shortcuts" wide>
  <div class="groups">
    {#each Object.entries(SHORTCUTS) as [place, shortcuts] (place)}
      <div class="stack">
        <h3 class="muted">{place}</h3>
        {#each Object.entries(shortcuts) as [keys, action] (keys)}
          <p class="line">
            <span class="grow">{action}</span>
            <span class="line keys">
              {#each keys.split(' ') as key (key)}<kbd>{key}</kbd>{/each}
            </span>
          </p>
        {/each}
      </div>
    {/each}
  </div>
</Modal>

<style>
  .groups {
    display: grid;
    grid-template-columns: repeat(3, 1fr);
    gap: 28px;
  }
  .keys {
    gap: 3px;
  }
</style>
