// The one module that touches Tauri. `src-tauri/src/commands.rs` is the other side.

import { Channel, invoke } from '@tauri-apps/api/core';

import type { ApiError, Commands, HostEvent } from './types';

export type Connection =
  | { is: 'connecting' | 'attached' | 'stopped' }
  | { is: 'outdated'; version: string }
  | { is: 'failed'; message: string };

export type Update = HostEvent | { type: 'connection'; data: Connection };

export function send<Name extends keyof Commands>(
  name: Name,
  params: Commands[Name]['params'],
): Promise<Commands[Name]['reply']> {
  return invoke('send', { name, params: JSON.stringify(params) });
}

export function isApiError(error: unknown): error is ApiError {
  return typeof error === 'object' && error !== null && 'code' in error && 'message' in error;
}

export const shell = {
  follow: (onUpdate: (update: Update) => void) => invoke('follow', { page: new Channel(onUpdate) }),
  /** Resolves to whether it took safe graphics to draw, after a start that failed. */
  drawn: () => invoke<boolean>('drawn'),
  startHost: () => invoke('start_host'),
  openLink: (link: string) => invoke('open_link', { link, private: false }),
  openPrivately: (link: string) => invoke('open_link', { link, private: true }),
  reveal: (path: string) => invoke('reveal', { path }),
  pick: (kind: 'file' | 'folder') => invoke<string | null>('pick', { folder: kind === 'folder' }),
  startsAtLogin: () => invoke<boolean>('starts_at_login'),
  setStartAtLogin: (on: boolean) => invoke('set_start_at_login', { on }),
  closeWindow: () => invoke('close_window'),
  restart: () => invoke('restart'),
  quit: () => invoke('quit'),
};
