<script lang="ts">
  import { onMount, untrack } from 'svelte';

  import { send } from '../api/shell';
  import type { ResourceView } from '../api/types';
  import Dialog from '../components/Dialog.svelte';
  import TextField from '../components/TextField.svelte';
  import Waiting from '../components/Waiting.svelte';
  import { Task } from '../lib/async.svelte';
  import type { Closable } from '../lib/overlays.svelte';
  import Result from './Result.svelte';

  let { server, resource, close }: Closable & { server: string; resource: ResourceView } = $props();

  const task = new Task();
  let uri = $state(untrack(() => resource.uri ?? resource.uriTemplate ?? ''));
  let json = $state<string>();

  async function read() {
    json = undefined;
    json = await send('ReadResource', { server, uri });
  }

  onMount(() => {
    if (resource.uri) void task.run(read);
  });
</script>

<Dialog title={resource.name} action="Read" closer="Close" wide {close} {task} onsubmit={read}>
  {#if resource.description}<p class="muted lines">{resource.description}</p>{/if}
  <TextField
    label="URI"
    class="mono"
    hint={resource.uriTemplate && 'Fill in the parts in braces.'}
    required
    data-first
    bind:value={uri}
  />
  {#if task.busy}<Waiting text="Reading…" />{:else if json}<Result {json} />{/if}
</Dialog>
