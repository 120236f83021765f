import { hasModifier } from '../lib/keys';
import { place } from '../lib/navigation.svelte';
import { openDialog } from '../lib/overlays.svelte';
import { ACTIONS } from './actions';
import Palette from './Palette.svelte';

/** The keys that are no action in the palette. */
const OTHERS: Partial<Record<string, () => unknown>> = {
  k: () => openDialog(Palette, {}),
  f: () => document.querySelector<HTMLElement>('[role=searchbox]')?.focus(),
  ',': () => (place.screen = 'general'),
};

export function runShortcut(event: KeyboardEvent) {
  if (!hasModifier(event) || event.shiftKey || document.querySelector('dialog')) return;
  const run = OTHERS[event.key] ?? ACTIONS.find(({ key }) => key === event.key)?.run;
  if (!run) return;
  event.preventDefault();
  run();
}
