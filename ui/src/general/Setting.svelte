<script lang="ts">
  import type { Snippet } from 'svelte';

  let { title, text, children }: { title: string; text?: string; children?: Snippet } = $props();
</script>

<div class="row">
  <p class="grow"><span class="name clip">{title}</span><small>{text}</small></p>
  {@render children?.()}
</div>

<style>
  .row {
    padding-block: 7px;
  }

  .row > :global(input) {
    flex: none;
    width: 230px;
  }

  .row > :global(input[type='number']) {
    width: 90px;
  }
</style>
