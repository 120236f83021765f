<script lang="ts">
  import type { HTMLInputAttributes } from 'svelte/elements';

  import Field, { type FieldProps } from './Field.svelte';

  interface Props extends FieldProps, Omit<HTMLInputAttributes, 'value'> {
    value: number | null;
  }

  let { label, hint, problem, value = $bindable(), ...input }: Props = $props();
</script>

<Field {label} {hint} {problem}>
  {#snippet children(control)}
    <input {...control} type="number" min="0" {...input} bind:value />
  {/snippet}
</Field>
