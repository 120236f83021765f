// Where in the window the person is.

export type Screen =
  'activity' | 'servers' | 'accounts' | 'permissions' | 'clients' | 'projects' | 'general';

export const TABS = ['Tools', 'Resources', 'Prompts', 'Logs', 'Details'] as const;
export type Tab = (typeof TABS)[number];

export const place = $state<{ screen: Screen; server?: string; tab: Tab }>({
  screen: 'servers',
  tab: 'Tools',
});

export function showServer(server: string, tab: Tab = place.tab) {
  Object.assign(place, { screen: 'servers', server, tab });
}
