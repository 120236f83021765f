<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import Copy from '@lucide/svelte/icons/copy';

  import { attempt } from '../lib/overlays.svelte';

  let { label = 'Copy', text }: { label?: string; text: string } = $props();

  let copied = $state(false);

  async function copy() {
    await navigator.clipboard.writeText(text);
    copied = true;
  }
</script>

<button
  type="button"
  class="button"
  onclick={() => attempt(copy())}
  onblur={() => (copied = false)}
  onpointerleave={() => (copied = false)}
>
  {#if copied}<Check class="good" />{:else}<Copy />{/if}
  {label}
  <span class="unseen" role="status">{copied ? 'Copied' : ''}</span>
</button>
