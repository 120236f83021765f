<script lang="ts">
  import type { ServerDetail } from '../../api/types';
  import FillPrompt from '../../calls/FillPrompt.svelte';
  import Some from '../../components/Some.svelte';
  import { openDialog } from '../../lib/overlays.svelte';
  import Offer from './Offer.svelte';

  let { detail }: { detail: ServerDetail } = $props();
</script>

{#if detail.prompts.length}
  <ul>
    <Some items={detail.prompts}>
      {#snippet children(prompt)}
        <Offer
          name={prompt.name}
          description={prompt.description}
          onclick={() => openDialog(FillPrompt, { server: detail.server.id, prompt })}
        />
      {/snippet}
    </Some>
  </ul>
{:else}
  <p class="muted">This server has listed no prompts.</p>
{/if}
