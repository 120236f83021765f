<script lang="ts">
  interface Props {
    label: string;
    hint?: string | null;
    checked: boolean;
    disabled?: boolean;
  }

  let { label, hint, checked = $bindable(), disabled }: Props = $props();
</script>

<label>
  <input type="checkbox" {disabled} bind:checked />
  <span>
    {label}
    {#if hint}<small>{hint}</small>{/if}
  </span>
</label>

<style>
  label {
    display: flex;
    gap: 8px;
  }

  input {
    margin-top: 2px;
  }

  small {
    display: block;
  }
</style>
