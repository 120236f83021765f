<!-- Words from the host, which puts commands in backticks. -->
<script lang="ts">
  let { text }: { text: string } = $props();
</script>

<span class="lines">
  {#each text.split(/`([^`\n]+)`/) as part, index (index)}
    {#if index % 2}<code>{part}</code>{:else}{part}{/if}
  {/each}
</span>
