<script lang="ts">
  import Plus from '@lucide/svelte/icons/plus';
  import Search from '@lucide/svelte/icons/search';
  import ShieldCheck from '@lucide/svelte/icons/shield-check';
  import Trash from '@lucide/svelte/icons/trash-2';

  import { host } from '../api/host.svelte';
  import { send } from '../api/shell';
  import type { RuleView } from '../api/types';
  import Empty from '../components/Empty.svelte';
  import Filter from '../components/Filter.svelte';
  import IconButton from '../components/IconButton.svelte';
  import Screen from '../components/Screen.svelte';
  import Some from '../components/Some.svelte';
  import { dotted, lastPart, matches } from '../lib/format';
  import { attempt, openDialog } from '../lib/overlays.svelte';
  import AddRule from './AddRule.svelte';
  import DecisionChoice, { DECISIONS } from './DecisionChoice.svelte';
  import ReviewNotices from './ReviewNotices.svelte';

  let filter = $state('');

  // By name, so that a rule stays in its place when its decision changes.
  const sorted = $derived(
    host.rules.toSorted((a, b) => (a.rule + a.scope < b.rule + b.scope ? -1 : 1)),
  );
  const shown = $derived(
    sorted.filter(({ rule, decision, scope }) => matches(filter, rule, decision, scope)),
  );

  function reach({ rule, scope }: RuleView) {
    const [, kind, name] = /^(project|plugin):(.*)/.exec(scope) ?? [];
    return dotted(
      rule.endsWith('*') && 'Every tool with this prefix',
      name && `In ${kind} ${lastPart(name)}`,
    );
  }
</script>

<Screen title="Permissions">
  {#snippet tools()}
    <Filter label="Filter rules" bind:value={filter} />
    <button class="button primary" onclick={() => openDialog(AddRule, {})}><Plus />Add rule</button>
  {/snippet}
  {#snippet notices()}<ReviewNotices />{/snippet}

  {#if shown.length}
    <ul>
      <Some items={shown}>
        {#snippet children(view)}
          {const { rule, decision, scope } = $derived(view)}
          {const server = $derived(
            host.servers.find(({ id }) => id.endsWith(`@${scope}`))?.id ?? null,
          )}
          <li class="row">
            <p class="grow">
              <code class="clip" title={rule}>{rule}</code>
              <small class="clip">{reach(view)}</small>
            </p>
            {#if scope === 'user' || server}
              <DecisionChoice {rule} {server} {decision} />
            {:else}
              <small>{DECISIONS[decision]}</small>
            {/if}
            <IconButton
              icon={Trash}
              label="Remove the rule {rule}"
              onclick={() => attempt(send('RemoveRule', { rule, scope }))}
            />
          </li>
        {/snippet}
      </Some>
    </ul>
    <small class="order">
      Deny always wins, and then the most specific rule. With no rule, Keyrack asks you.
    </small>
  {:else if host.rules.length}
    <Empty
      icon={Search}
      title="No rule matches"
      text="The filter looks at tools, decisions and projects."
    />
  {:else}
    <Empty
      icon={ShieldCheck}
      title="Keyrack asks before every call"
      text="Choose Allow always when it asks, or add a rule, and it appears here. Rules hold for all your clients."
    />
  {/if}
</Screen>

<style>
  .order {
    display: block;
    padding: 12px 20px;
  }
</style>
