import ActivityIcon from '@lucide/svelte/icons/activity';
import Folder from '@lucide/svelte/icons/folder';
import Plug from '@lucide/svelte/icons/plug';
import Server from '@lucide/svelte/icons/server';
import ShieldCheck from '@lucide/svelte/icons/shield-check';
import SlidersHorizontal from '@lucide/svelte/icons/sliders-horizontal';
import Users from '@lucide/svelte/icons/users';
import type { Component } from 'svelte';

import Accounts from '../accounts/Accounts.svelte';
import Activity from '../activity/Activity.svelte';
import Clients from '../clients/Clients.svelte';
import General from '../general/General.svelte';
import type { Screen } from '../lib/navigation.svelte';
import Permissions from '../permissions/Permissions.svelte';
import Projects from '../projects/Projects.svelte';
import Servers from '../servers/Servers.svelte';

/** In the sidebar's order. */
export const SCREENS: { id: Screen; title: string; icon: Component; view: Component }[] = [
  { id: 'activity', title: 'Activity', icon: ActivityIcon, view: Activity },
  { id: 'servers', title: 'MCP Servers', icon: Server, view: Servers },
  { id: 'accounts', title: 'Accounts', icon: Users, view: Accounts },
  { id: 'permissions', title: 'Permissions', icon: ShieldCheck, view: Permissions },
  { id: 'clients', title: 'Clients', icon: Plug, view: Clients },
  { id: 'projects', title: 'Projects & Plugins', icon: Folder, view: Projects },
  { id: 'general', title: 'General', icon: SlidersHorizontal, view: General },
];
