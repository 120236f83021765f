<script lang="ts">
  import Folder from 'lucide-static/icons/folder.svg';
  import Plus from 'lucide-static/icons/plus.svg';

  import { host } from '../api/host.svelte';
  import type { ProjectView } from '../api/types';
  import Empty from '../components/Empty.svelte';
  import Screen from '../components/Screen.svelte';
  import { addFolder, type FolderKind } from './actions';
  import FolderRow from './FolderRow.svelte';
</script>

{#snippet group(title: string, kind: FolderKind, views: ProjectView[])}
  {#if views.length}
    <h2 class="heading">{title}</h2>
    <ul>
      {#each views as view (view.folder + view.name)}<FolderRow {kind} {view} />{/each}
    </ul>
  {/if}
{/snippet}

<Screen title="Projects & Plugins">
  {#snippet tools()}
    <button class="button" onclick={() => addFolder('plugin')}>Add plugin</button>
    <button class="button primary" onclick={() => addFolder('project')}><Plus />Add project</button>
  {/snippet}

  {@render group('Projects', 'project', host.projects)}
  {@render group('Plugins', 'plugin', host.plugins)}
  {#if !host.projects.length && !host.plugins.length}
    <Empty
      icon={Folder}
      title="No projects or plugins yet"
      text="A project's .mcp.json appears here when a client works in its folder. Its servers run only once you have trusted them, and only for that project."
    />
  {/if}
</Screen>
