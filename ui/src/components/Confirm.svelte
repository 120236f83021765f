<script lang="ts">
  import { Task } from '../lib/async.svelte';
  import type { Closable } from '../lib/overlays.svelte';
  import Dialog from './Dialog.svelte';

  interface Props extends Closable {
    title: string;
    text: string;
    action: string;
    run: () => Promise<unknown>;
  }

  let { title, text, action, run, close }: Props = $props();

  const task = new Task();
</script>

<Dialog {title} {close} {task} onsubmit={() => run().then(close)}>
  <p>{text}</p>
  {#snippet buttons()}
    <button type="button" class="button" onclick={close}>Cancel</button>
    <button class="button danger" disabled={task.busy}>{action}</button>
  {/snippet}
</Dialog>
