<script lang="ts">
  import { host } from '../api/host.svelte';
  import Notice from '../components/Notice.svelte';
  import { list } from '../lib/format';
  import { openDialog } from '../lib/overlays.svelte';
  import ReviewDialog from './ReviewDialog.svelte';

  const review = $derived(host.reviews[0]);
</script>

{#if review}
  <Notice action={{ label: 'Review', run: () => openDialog(ReviewDialog, { review }) }}>
    Tools that you allowed have changed in
    <b>{list(host.reviews.map(({ server }) => host.serverName(server)))}</b>
  </Notice>
{/if}
