<script lang="ts">
  import type { Component, Snippet } from 'svelte';

  interface Props {
    icon: Component;
    title: string;
    text: string;
    children?: Snippet;
  }

  let { icon: Icon, title, text, children }: Props = $props();
</script>

<div class="empty">
  <Icon />
  <h2>{title}</h2>
  <p class="muted">{text}</p>
  {#if children}<div class="inline">{@render children()}</div>{/if}
</div>

<style>
  .empty {
    display: grid;
    justify-items: center;
    gap: 6px;
    max-width: 460px;
    margin: 0 auto;
    padding: 9vh 20px 7vh;
    text-align: center;
  }

  .empty > :global(svg) {
    width: 28px;
    height: 28px;
    margin-bottom: 6px;
    color: var(--muted);
    stroke-width: 1.5;
  }

  .inline {
    margin-top: 10px;
  }
</style>
