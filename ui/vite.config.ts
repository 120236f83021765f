import { readFileSync } from 'node:fs';

import { svelte } from '@sveltejs/vite-plugin-svelte';
import { compile } from 'svelte/compiler';
import { defineConfig, type Plugin } from 'vite';

/** Makes an icon's file a component of fixed markup, which is copied instead of being built. */
const icons: Plugin = {
  name: 'icons',
  enforce: 'pre',
  load: {
    filter: { id: /lucide-static.*\.svg$/ },
    handler(file) {
      const markup = readFileSync(file, 'utf8').replace('<svg', '<svg aria-hidden="true"');
      return compile(markup, { runes: true }).js.code;
    },
  },
};

export default defineConfig({
  plugins: [icons, svelte()],
  build: { modulePreload: false, reportCompressedSize: false },
});
