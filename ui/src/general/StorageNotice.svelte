<script lang="ts">
  import { host } from '../api/host.svelte';
  import Notice from '../components/Notice.svelte';
</script>

{#if host.secretStorage === 'locked'}
  <Notice>
    The keychain cannot be reached, so accounts and keys cannot be read. Unlock it, then retry a
    locked server.
  </Notice>
{/if}
