<script lang="ts">
  import { host } from '../api/host.svelte';
  import { send, shell } from '../api/shell';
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

  requestAnimationFrame(async () => (recovered = await shell.drawn()));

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
</script>

<svelte:window onkeydown={keydown} />

<Sidebar />
<main class="grow">
  <Banners />
  {#if host.preferences}
    <View />
  {:else if host.connection.is === 'connecting'}
    <div class="starting"><Waiting text="Starting…" /></div>
  {/if}
</main>
<Overlays />

<style>
  main {
    display: flex;
    flex-direction: column;
  }

  .starting {
    margin: auto;
  }
</style>
