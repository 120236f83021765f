<script lang="ts">
  import { send } from '../api/shell';
  import Checkbox from '../components/Checkbox.svelte';
  import Loaded from '../components/Loaded.svelte';
  import Some from '../components/Some.svelte';
  import { Query } from '../lib/async.svelte';
  import { withItem } from './settings';

  interface Props {
    server: string;
    hidden: string[];
    onchange: (hidden: string[]) => unknown;
  }

  let { server, hidden, onchange }: Props = $props();

  const tools = new Query(() => send('ListTools', { server }));
</script>

<div class="tools">
  <Loaded query={tools}>
    {#snippet children(tools)}
      <ul class="stack tight">
        <Some items={tools}>
          {#snippet children({ name, tool, decision })}
            <li>
              <Checkbox
                label={tool}
                hint={decision === 'deny' ? 'Denied, so no client sees it' : null}
                bind:checked={
                  () => !hidden.includes(name), (on) => onchange(withItem(hidden, name, !on))
                }
              />
            </li>
          {/snippet}
        </Some>
      </ul>
    {/snippet}
  </Loaded>
</div>

<style>
  .tools {
    padding: 6px 0 2px 22px;
  }
</style>
