<!-- A dialog with one field. -->
<script lang="ts">
  import { Task } from '../lib/async.svelte';
  import type { Closable } from '../lib/overlays.svelte';
  import Dialog from './Dialog.svelte';
  import TextField from './TextField.svelte';

  interface Props extends Closable {
    title: string;
    label: string;
    hint: string;
    action: string;
    value?: string;
    type?: 'password';
    pick?: 'file' | 'folder';
    run: (text: string) => Promise<unknown>;
  }

  let { title, action, value = '', run, close, ...field }: Props = $props();

  const task = new Task();
</script>

<Dialog {title} {close} {task} onsubmit={() => run(value.trim()).then(close)}>
  <TextField {...field} bind:value required data-first />
  {#snippet buttons()}
    <button type="button" class="button" onclick={close}>Cancel</button>
    <button class="button primary" disabled={task.busy}>{action}</button>
  {/snippet}
</Dialog>
