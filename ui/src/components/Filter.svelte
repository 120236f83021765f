<script lang="ts">
  import Search from 'lucide-static/icons/search.svg';

  let { label, value = $bindable() }: { label: string; value: string } = $props();

  function keydown(event: KeyboardEvent) {
    if (event.key !== 'Escape' || !value) return;
    event.preventDefault();
    value = '';
  }
</script>

<div class="filter">
  <Search />
  <input
    role="searchbox"
    placeholder="Filter"
    aria-label={label}
    spellcheck="false"
    bind:value
    onkeydown={keydown}
  />
</div>

<style>
  .filter {
    position: relative;
    flex-shrink: 1;
    width: 170px;
  }

  :global(.pane) .filter {
    width: 100%;
  }

  .filter :global(svg) {
    position: absolute;
    top: 7px;
    left: 9px;
    width: 14px;
    height: 14px;
    color: var(--muted);
  }

  .filter input {
    padding-left: 29px;
  }
</style>
