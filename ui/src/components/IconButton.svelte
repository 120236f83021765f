<script lang="ts">
  import type { Component } from 'svelte';

  interface Props {
    icon: Component;
    label: string;
    onclick: () => unknown;
  }

  let { icon: Icon, label, onclick }: Props = $props();
</script>

<button type="button" class="icon-button" aria-label={label} title={label} {onclick}>
  <Icon />
</button>
