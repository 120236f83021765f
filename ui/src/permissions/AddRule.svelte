<script lang="ts">
  import { host } from '../api/host.svelte';
  import { send } from '../api/shell';
  import type { Decision } from '../api/types';
  import Dialog from '../components/Dialog.svelte';
  import Segments from '../components/Segments.svelte';
  import TextField from '../components/TextField.svelte';
  import { Query } from '../lib/async.svelte';
  import { matches } from '../lib/format';
  import type { Closable } from '../lib/overlays.svelte';
  import { DECISIONS } from './DecisionChoice.svelte';

  let { close }: Closable = $props();

  const id = $props.id();
  const tools = new Query(() => send('ListTools', { server: null }));
  let rule = $state('');
  let decision = $state<Decision>('ask');

  const known = $derived([
    ...host.servers.map(({ name }) => `mcp__${name}__*`),
    ...(tools.value ?? []).map(({ name }) => name),
  ]);

  async function add() {
    await send('SetRule', { rule: rule.trim(), decision, server: null });
    close();
  }
</script>

<Dialog title="Add rule" action="Add" {close} onsubmit={add}>
  <TextField
    label="Tools"
    class="mono"
    placeholder="mcp__github__get_*"
    hint="A tool's full name, or a prefix that ends in *. A prefix also covers tools that are added or changed later."
    list={id}
    required
    data-first
    bind:value={rule}
  />
  <datalist {id}>
    {#each known.filter((name) => matches(rule, name)).slice(0, 12) as value, index (index)}
      <option {value}></option>
    {/each}
  </datalist>
  <Segments label="Permission" options={DECISIONS} bind:value={decision} />
</Dialog>
