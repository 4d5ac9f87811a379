import { svelte } from '@sveltejs/vite-plugin-svelte';
import { defineConfig } from 'vite';

export default defineConfig({
  plugins: [svelte({ configFile: false })],
  // The content security policy allows no `data:` address, so nothing may be inlined.
  build: { assetsInlineLimit: 0, modulePreload: false, reportCompressedSize: false },
});
