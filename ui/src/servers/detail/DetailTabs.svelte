<!-- The tabs of a server's pane that show one reply of the host: all but Tools and Logs. -->
<script lang="ts">
  import type { ComponentProps } from 'svelte';

  import { send } from '../../api/shell';
  import type { PromptView, ResourceView, ServerView } from '../../api/types';
  import FillPrompt from '../../calls/FillPrompt.svelte';
  import ReadResource from '../../calls/ReadResource.svelte';
  import Loaded from '../../components/Loaded.svelte';
  import Some from '../../components/Some.svelte';
  import { Query } from '../../lib/async.svelte';
  import { place } from '../../lib/navigation.svelte';
  import { openDialog } from '../../lib/overlays.svelte';
  import Details from './Details.svelte';
  import Offer from './Offer.svelte';

  let { server }: { server: ServerView } = $props();

  const id = $derived(server.id);
  const detail = new Query(
    () => send('ShowServer', { server: id }),
    () => server.revision,
  );

  const reading = (resource: ResourceView) => ({
    name: resource.name,
    description: resource.description ?? resource.uri ?? resource.uriTemplate,
    onclick: () => openDialog(ReadResource, { server: id, resource }),
  });

  const filling = (prompt: PromptView) => ({
    name: prompt.name,
    description: prompt.description,
    onclick: () => openDialog(FillPrompt, { server: id, prompt }),
  });
</script>

{#snippet list(kind: string, offers: ComponentProps<typeof Offer>[])}
  {#if offers.length}
    <ul>
      <Some items={offers}>
        {#snippet children(offer)}<Offer {...offer} />{/snippet}
      </Some>
    </ul>
  {:else}
    <p class="muted">This server has listed no {kind}.</p>
  {/if}
{/snippet}

<Loaded query={detail}>
  {#snippet children(detail)}
    {#if place.tab === 'Resources'}
      {@render list('resources', detail.resources.map(reading))}
    {:else if place.tab === 'Prompts'}
      {@render list('prompts', detail.prompts.map(filling))}
    {:else}
      <Details {server} {detail} />
    {/if}
  {/snippet}
</Loaded>
