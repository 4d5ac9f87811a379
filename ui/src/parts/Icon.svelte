<!-- An icon. It is decoration unless it has a label. -->
<script lang="ts">
  import type { Tone } from '../lib/looks';
  import { ICONS, type IconName } from './icons';

  const { icon, tone, label }: { icon: IconName; tone?: Tone; label?: string } = $props();
</script>

<svg viewBox="0 0 16 16" data-tone={tone} role="img" aria-label={label} aria-hidden={!label}>
  <path d={ICONS[icon]} />
</svg>

<style>
  svg {
    flex: none;
    width: 15px;
    height: 15px;
    fill: none;
    stroke: currentColor;
    stroke-width: 1.5;
    stroke-linecap: round;
    stroke-linejoin: round;
  }
  svg[data-tone] {
    stroke: var(--tone);
  }
</style>
