<script lang="ts">
  interface Props {
    label: string;
    on: boolean;
    onchange: (on: boolean) => unknown;
  }

  let { label, on, onchange }: Props = $props();
</script>

<button
  type="button"
  role="switch"
  aria-checked={on}
  aria-label={label}
  onclick={() => onchange(!on)}
></button>

<style>
  button {
    flex: none;
    width: 28px;
    height: 16px;
    padding: 2px;
    border-radius: 8px;
    background: var(--track);
  }

  button::before {
    display: block;
    width: 12px;
    height: 12px;
    border-radius: 50%;
    background: var(--page);
    content: '';
  }

  [aria-checked='true'] {
    background: var(--accent);
  }

  [aria-checked='true']::before {
    margin-left: 12px;
  }
</style>
