<script lang="ts">
  import { send } from '../api/shell';
  import type { PromptView } from '../api/types';
  import Dialog from '../components/Dialog.svelte';
  import TextField from '../components/TextField.svelte';
  import Waiting from '../components/Waiting.svelte';
  import { Task } from '../lib/async.svelte';
  import type { Closable } from '../lib/overlays.svelte';
  import Result from './Result.svelte';

  let { server, prompt, close }: Closable & { server: string; prompt: PromptView } = $props();

  const task = new Task();
  const values = $state<string[]>([]);
  let json = $state<string>();

  async function fill() {
    const given = prompt.arguments.flatMap(({ name }, index) =>
      values[index] ? [[name, values[index]]] : [],
    );
    json = undefined;
    json = await send('GetPrompt', {
      server,
      name: prompt.name,
      arguments: Object.fromEntries(given),
    });
  }
</script>

<Dialog title={prompt.name} action="Fill in" closer="Close" wide {close} {task} onsubmit={fill}>
  {#if prompt.description}<p class="muted lines">{prompt.description}</p>{/if}
  {#each prompt.arguments as { name, description, required }, index (index)}
    <TextField
      label={required ? name : `${name} (optional)`}
      hint={description}
      {required}
      data-first
      bind:value={() => values[index] ?? '', (value) => (values[index] = value)}
    />
  {/each}
  {#if task.busy}<Waiting />{:else if json}<Result {json} />{/if}
</Dialog>
