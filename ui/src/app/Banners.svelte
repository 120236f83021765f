<!-- Trouble that concerns every screen. -->
<script lang="ts">
  import { host } from '../api/host.svelte';
  import { shell } from '../api/shell';
  import Notice from '../components/Notice.svelte';

  const connection = $derived(host.connection);
  const troubled = $derived(
    connection.is === 'connecting' ? !!host.preferences : connection.is !== 'attached',
  );
</script>

{#if troubled || host.problems.length}
  <div class="banners stack tight">
    {#if connection.is === 'outdated'}
      <Notice action={{ label: 'Restart', run: shell.restart }}>
        Keyrack {connection.version} is now running your servers. Restart this window to match it.
      </Notice>
    {:else if connection.is === 'stopped'}
      <Notice action={{ label: 'Start', run: shell.startHost }}>
        Keyrack was stopped, so no server is running.
      </Notice>
    {:else if connection.is === 'failed'}
      <Notice tone="bad">Keyrack cannot start, and keeps trying. {connection.message}</Notice>
    {:else if troubled}
      <Notice>Keyrack's background process ended. Starting it again…</Notice>
    {/if}
    {#each host.problems as problem (problem.subject)}
      <Notice tone="bad">{problem.message}</Notice>
    {/each}
  </div>
{/if}

<style>
  .banners {
    flex: none;
    max-height: 35vh;
    overflow-y: auto;
    padding: 12px 20px 0;
  }
</style>
