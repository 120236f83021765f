<script lang="ts">
  import type { ServerDetail } from '../../api/types';
  import ReadResource from '../../calls/ReadResource.svelte';
  import Some from '../../components/Some.svelte';
  import { openDialog } from '../../lib/overlays.svelte';
  import Offer from './Offer.svelte';

  let { detail }: { detail: ServerDetail } = $props();
</script>

{#if detail.resources.length}
  <ul>
    <Some items={detail.resources}>
      {#snippet children(resource)}
        <Offer
          name={resource.name}
          description={resource.description ?? resource.uri ?? resource.uriTemplate}
          onclick={() => openDialog(ReadResource, { server: detail.server.id, resource })}
        />
      {/snippet}
    </Some>
  </ul>
{:else}
  <p class="muted">This server has listed no resources.</p>
{/if}
