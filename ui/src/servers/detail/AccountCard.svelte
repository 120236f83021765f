<!-- Who a server acts as, and the way to change that. -->
<script lang="ts">
  import KeyRound from 'lucide-static/icons/key-round.svg';

  import { host } from '../../api/host.svelte';
  import type { ServerView } from '../../api/types';
  import { list } from '../../lib/format';
  import { keyAction } from '../actions';

  let { server }: { server: ServerView } = $props();

  const key = $derived(keyAction(server));
  const others = $derived(
    host.servers.filter(({ id, accountId }) => accountId === server.accountId && id !== server.id),
  );
</script>

{#if key && (server.account || server.apiKey)}
  <div class="card inline">
    <p class="grow">
      {#if server.apiKey}
        {server.apiKey.missing ? 'No API key yet' : 'API key'}
        <small class="clip">{server.apiKey.name}</small>
      {:else}
        <span class="clip" title={server.account}>{server.account}</span>
        <small class="clip">
          {others.length
            ? `Also used by ${list(others.map(({ name }) => name))}`
            : 'Used by this server only'}
        </small>
      {/if}
    </p>
    <button class="button" onclick={key.run}><KeyRound />{key.label}</button>
  </div>
{/if}
