<script lang="ts">
  import KeyRound from 'lucide-static/icons/key-round.svg';
  import Plus from 'lucide-static/icons/plus.svg';
  import Search from 'lucide-static/icons/search.svg';

  import { host } from '../api/host.svelte';
  import type { ServerView } from '../api/types';
  import Empty from '../components/Empty.svelte';
  import Filter from '../components/Filter.svelte';
  import Notice from '../components/Notice.svelte';
  import Rows from '../components/Rows.svelte';
  import Screen from '../components/Screen.svelte';
  import ImportDialog from '../import/ImportDialog.svelte';
  import { list, matches } from '../lib/format';
  import { place } from '../lib/navigation.svelte';
  import { openDialog } from '../lib/overlays.svelte';
  import ReviewNotices from '../permissions/ReviewNotices.svelte';
  import ServerPane from './detail/ServerPane.svelte';
  import ServerForm from './form/ServerForm.svelte';
  import ServerRow from './ServerRow.svelte';
  import { needsPerson, origin, STATUSES } from './status';

  let filter = $state('');
  let onlyNeedy = $state(false);

  const needy = $derived(host.servers.filter(needsPerson));
  const selected = $derived(host.server(place.server));
  const firstRun = $derived(host.servers.every(({ preset, enabled }) => preset && !enabled));
  const shown = $derived(firstRun ? host.servers : host.servers.filter(isShown));

  $effect(() => {
    if (!needy.length) onlyNeedy = false;
  });

  function isShown(server: ServerView) {
    const { name, account, target, status } = server;
    const found = matches(filter, name, account, target, origin(server), STATUSES[status].text);
    return found && (!onlyNeedy || needsPerson(server));
  }
</script>

{#snippet ways()}
  <button class="button" onclick={() => openDialog(ImportDialog, {})}>Import</button>
  <button class="button primary" onclick={() => openDialog(ServerForm, {})}>
    <Plus />Add server
  </button>
{/snippet}

<Screen title="MCP Servers">
  {#snippet tools()}
    {#if !firstRun}
      <Filter label="Filter servers" bind:value={filter} />
      {@render ways()}
    {/if}
  {/snippet}

  {#snippet notices()}
    {#if needy.length}
      <Notice
        action={{ label: onlyNeedy ? 'Show all' : 'Show', run: () => (onlyNeedy = !onlyNeedy) }}
      >
        <span class="clip">
          {needy.length === 1 ? '1 server needs' : `${needy.length} servers need`} you:
          <b>{list(needy.map(({ name }) => name))}</b>
        </span>
      </Notice>
    {/if}
    <ReviewNotices />
  {/snippet}

  {#if firstRun}
    <Empty
      icon={KeyRound}
      title="Set up your MCP servers once"
      text="Keyrack runs them, keeps them signed in and hands their tools to every AI client. Import the servers that your clients already have, or add one from its URL or command."
    >
      {@render ways()}
    </Empty>
    {#if host.servers.length}<h2 class="heading">Or switch one on</h2>{/if}
  {:else if !shown.length}
    <Empty
      icon={Search}
      title="No server matches"
      text="The filter looks at names, accounts, addresses and status."
    />
  {/if}

  <Rows items={shown} selected={shown.findIndex(({ id }) => id === place.server)}>
    {#snippet children(server, position)}<ServerRow {server} {position} />{/snippet}
  </Rows>

  {#snippet pane()}
    {#if selected}{#key selected.id}<ServerPane server={selected} />{/key}{/if}
  {/snippet}
</Screen>
