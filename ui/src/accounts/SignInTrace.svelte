<!-- Each step of a server's last sign-in. The host has removed the secrets. -->
<script lang="ts">
  import Check from 'lucide-static/icons/check.svg';
  import X from 'lucide-static/icons/x.svg';

  import { host } from '../api/host.svelte';
  import { send } from '../api/shell';
  import type { TraceStep } from '../api/types';
  import CopyButton from '../components/CopyButton.svelte';
  import Loaded from '../components/Loaded.svelte';
  import { Query } from '../lib/async.svelte';

  let { server }: { server: string } = $props();

  const trace = new Query(
    () => send('ReadSignInTrace', { server }),
    () => host.signIns,
  );

  function asText({ step, url, outcome, explanation }: TraceStep) {
    return [`${step}: ${outcome}`, url, explanation].filter(Boolean).join('\n  ');
  }
</script>

<Loaded query={trace}>
  {#snippet children(steps)}
    {#if steps.length}
      <details>
        <summary>Steps of the last sign-in</summary>
        <ol>
          {#each steps as step, index (index)}
            <li class="item">
              <span class={step.ok ? 'good' : 'bad'}>
                {#if step.ok}<Check />{:else}<X />{/if}
              </span>
              <div class="stack tight grow">
                <p><span class="name">{step.step}:</span> {step.outcome}</p>
                {#if step.url}<code class="muted">{step.url}</code>{/if}
                <small>{step.explanation}</small>
              </div>
            </li>
          {/each}
        </ol>
        <CopyButton label="Copy the steps" text={steps.map(asText).join('\n')} />
      </details>
    {/if}
  {/snippet}
</Loaded>

<style>
  ol {
    margin-bottom: 10px;
  }

  .item {
    align-items: start;
  }
</style>
