<script lang="ts">
  import CircleAlert from 'lucide-static/icons/circle-alert.svg';
  import type { Snippet } from 'svelte';

  interface Props {
    tone?: 'warn' | 'bad';
    children: Snippet;
    action?: { label: string; run: () => unknown };
  }

  let { tone = 'warn', children, action }: Props = $props();
</script>

<div class="notice inline" data-tone={tone} role={tone === 'bad' ? 'alert' : 'status'}>
  <span class="inline {tone}"><CircleAlert /></span>
  <p class="grow">{@render children()}</p>
  {#if action}<button type="button" class="button" onclick={action.run}>{action.label}</button>{/if}
</div>

<style>
  .notice {
    min-height: 44px;
    padding: 8px 8px 8px 12px;
    border-radius: 8px;
    background: var(--warn-fill);
  }

  span {
    flex: none;
  }

  [data-tone='bad'] {
    background: var(--bad-fill);
  }
</style>
