<!-- A status as an icon and a word. -->
<script lang="ts">
  import type { Look } from '../lib/looks';
  import Icon from './Icon.svelte';

  const { label, icon, tone }: Look = $props();
</script>

<span class="chip" data-tone={tone}><Icon {icon} />{label}</span>
