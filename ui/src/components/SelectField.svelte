<script lang="ts" generics="Value">
  import Field, { type FieldProps } from './Field.svelte';

  interface Props extends FieldProps {
    options: [Value, string][];
    value: Value;
    required?: boolean;
  }

  let { options, value = $bindable(), required, ...field }: Props = $props();
</script>

<Field {...field}>
  {#snippet children(control)}
    <select {...control} {required} bind:value>
      {#each options as [option, text], index (index)}<option value={option}>{text}</option>{/each}
    </select>
  {/snippet}
</Field>
