import { host } from '../api/host.svelte';
import { send } from '../api/shell';
import type { AccountView, ServerView, SignInMode } from '../api/types';
import AskForText from '../components/AskForText.svelte';
import Confirm from '../components/Confirm.svelte';
import { hostOf, list } from '../lib/format';
import { openDialog } from '../lib/overlays.svelte';
import SignInDialog from './SignInDialog.svelte';

export async function signIn(server: ServerView, mode: SignInMode) {
  const started = send('SignIn', { server: server.id, mode });
  if (mode !== 'if-needed' || (await started)) openDialog(SignInDialog, { server, mode, started });
}

export function rename({ id, label }: AccountView) {
  openDialog(AskForText, {
    title: 'Rename account',
    label: 'Label',
    hint: 'You and your agents see this label. Nothing changes at the provider.',
    action: 'Rename',
    value: label,
    run: (label) => send('RenameAccount', { account: id, label }),
  });
}

export function usage({ servers }: AccountView) {
  return servers.length ? `Used by ${names(servers)}` : 'Not in use';
}

export function signOut({ id, label, issuer, servers }: AccountView) {
  const affected = servers.length ? ` You will need to sign in again for ${names(servers)}.` : '';
  openDialog(Confirm, {
    title: `Sign out of ${label}?`,
    text: `Keyrack forgets this account and asks ${hostOf(issuer)} to revoke its access.${affected}`,
    action: 'Sign out',
    run: () => send('SignOut', { account: id }),
  });
}

function names(servers: string[]) {
  return list(servers.map((id) => host.serverName(id)));
}
