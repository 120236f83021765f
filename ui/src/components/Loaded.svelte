<!-- Shows a query's value, or that it is loading, or why it failed. -->
<script lang="ts" generics="T">
  import type { Snippet } from 'svelte';

  import type { Query } from '../lib/async.svelte';
  import Notice from './Notice.svelte';
  import Waiting from './Waiting.svelte';

  interface Props {
    query: Query<T>;
    /** Keeps the margins of a screen's rows. */
    inset?: boolean;
    children: Snippet<[T]>;
  }

  let { query, inset, children }: Props = $props();
</script>

{#if query.error}
  <div class={{ inset }}>
    <Notice tone="bad" action={{ label: 'Try again', run: query.reload }}>{query.error}</Notice>
  </div>
{:else if query.value === undefined}
  <div class={{ inset }}><Waiting /></div>
{:else}
  {@render children(query.value)}
{/if}

<style>
  .inset {
    padding: 14px 20px;
  }
</style>
