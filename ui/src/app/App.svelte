<script lang="ts">
  import Power from 'lucide-static/icons/power.svg';

  import { host } from '../api/host.svelte';
  import { send, shell } from '../api/shell';
  import Empty from '../components/Empty.svelte';
  import Waiting from '../components/Waiting.svelte';
  import { hasModifier } from '../lib/keys';
  import { place } from '../lib/navigation.svelte';
  import { attempt, openDialog, toast } from '../lib/overlays.svelte';
  import { ACTIONS } from './actions';
  import Banners from './Banners.svelte';
  import Overlays from './Overlays.svelte';
  import Palette from './Palette.svelte';
  import { SCREENS } from './screens';
  import Sidebar from './Sidebar.svelte';

  const View = $derived(SCREENS.find(({ id }) => id === place.screen)?.view);
  let recovered = $state(false);

  const report = async () => (recovered = await shell.drawn());
  // A window that is out of sight gets no frames, which is no failure.
  if (document.hidden) void report();
  else requestAnimationFrame(report);

  $effect(() => {
    if (!recovered || !host.preferences) return;
    recovered = false;
    void attempt(
      send('SetPreferences', { preferences: { ...host.preferences, safeGraphics: true } }),
    );
    toast({ text: 'The window failed to open last time, so safe graphics is now on in General.' });
  });

  function keydown(event: KeyboardEvent) {
    if (!hasModifier(event) || event.shiftKey || document.querySelector('dialog')) return;
    const run =
      {
        k: () => openDialog(Palette, {}),
        f: () => document.querySelector<HTMLElement>('[role=searchbox]')?.focus(),
        ',': () => (place.screen = 'general'),
      }[event.key] ?? ACTIONS.find(({ key }) => key === event.key)?.run;
    if (!run) return;
    event.preventDefault();
    run();
  }

  /** The web view's menu is of use for text only. Elsewhere it offers Back and Reload. */
  function contextmenu(event: MouseEvent) {
    const inField = (event.target as Element).matches('input, textarea');
    if (!inField && getSelection()?.isCollapsed !== false) event.preventDefault();
  }
</script>

<svelte:window onkeydown={keydown} oncontextmenu={contextmenu} />

<Sidebar />
<main class="grow">
  {#if host.attached && host.preferences}
    <Banners />
    <View />
  {:else if host.attached || host.connection.is === 'connecting'}
    <div class="middle"><Waiting text="Starting…" /></div>
  {:else}
    <div class="middle">
      <Empty
        icon={Power}
        title={host.connection.is === 'failed' ? 'Keyrack cannot start' : 'Keyrack was stopped'}
        text={host.connection.is === 'failed' ? host.connection.message : 'No server is running.'}
      >
        <button class="button" onclick={shell.quit}>Quit</button>
        <button class="button primary" onclick={shell.startHost}>Start</button>
      </Empty>
    </div>
  {/if}
</main>
<Overlays />

<style>
  main {
    display: flex;
    flex-direction: column;
  }

  .middle {
    margin: auto;
  }
</style>
