<!-- The ways to finish a sign-in that is waiting for the browser. -->
<script lang="ts">
  import VenetianMask from 'lucide-static/icons/venetian-mask.svg';

  import { send, shell } from '../api/shell';
  import type { SignInView } from '../api/types';
  import AskForText from '../components/AskForText.svelte';
  import CopyButton from '../components/CopyButton.svelte';
  import Waiting from '../components/Waiting.svelte';
  import type { Task } from '../lib/async.svelte';
  import { openDialog } from '../lib/overlays.svelte';

  let { view, task }: { view: SignInView; task: Task } = $props();

  const link = $derived(view.url ?? '');

  function pasteRedirect() {
    const server = view.server;
    openDialog(AskForText, {
      title: 'Paste the redirect',
      label: 'Address',
      hint: 'If you signed in on another computer, its browser ends on a page that cannot load. Paste the whole address of that page.',
      action: 'Finish signing in',
      run: (url) => send('PasteRedirect', { server, url }),
    });
  }
</script>

<p>
  Finish signing in in your browser.
  {#if view.mode === 'reset' && view.former}
    If it is still signed in as <b>{view.former}</b>, sign out there first or use a private window.
  {/if}
</p>
<div class="card stack tight">
  <Waiting text="Waiting for the browser…" />
  <input
    class="mono muted"
    aria-label="Sign-in link"
    readonly
    value={link}
    onfocus={({ currentTarget }) => currentTarget.select()}
  />
</div>
<div class="inline wrap">
  <CopyButton label="Copy link" text={link} />
  <button type="button" class="button" onclick={() => task.run(() => shell.openPrivately(link))}>
    <VenetianMask />Private window
  </button>
  <button type="button" class="button" onclick={pasteRedirect}>Paste the redirect</button>
</div>

<style>
  .card input {
    min-height: 0;
    padding: 0 0 0 24px;
    border: 0;
    background: none;
    text-overflow: ellipsis;
  }
</style>
