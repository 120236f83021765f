<!-- A control with its label above, and its hint or problem below. -->
<script lang="ts" module>
  export interface FieldProps {
    label: string;
    hint?: string | null;
    problem?: { message: string; warning?: boolean };
  }
</script>

<script lang="ts">
  import type { Snippet } from 'svelte';

  interface Props extends FieldProps {
    children: Snippet<[{ id: string; 'aria-describedby': string; 'aria-invalid': boolean }]>;
  }

  let { label, hint, problem, children }: Props = $props();

  const id = $props.id();
  const invalid = $derived(!!problem && !problem.warning);
</script>

<div class="stack tight">
  <label class="name" for={id}>{label}</label>
  {@render children({ id, 'aria-describedby': `${id}-note`, 'aria-invalid': invalid })}
  <small id="{id}-note" class={{ bad: invalid, warn: problem?.warning }} hidden={!problem && !hint}>
    {problem?.message ?? hint}
  </small>
</div>
