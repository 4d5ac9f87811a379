<!-- One of a few choices, each with a line that explains it. -->
<script lang="ts" generics="T extends string">
  let { name, options, chosen = $bindable() }: { name: string; options: [T, string, string][]; chosen: T } = $props();
</script>

<div role="radiogroup" aria-label={name}>
  {#each options as [value, label, about] (value)}
    <label class="line">
      <input type="radio" {name} {value} bind:group={chosen} />
      <strong class="whole">{label}</strong>
      <span class="muted">{about}</span>
    </label>
  {/each}
</div>

<style>
  label {
    padding: 6px 8px;
    border-radius: 6px;
  }
  label:has(:checked) {
    background: var(--chosen);
  }
</style>
