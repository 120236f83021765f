// A cloned repository is a stranger, even when it borrows the name of one of the person's servers.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { HOME, WORK, mockProvider, visit } from '../fixtures/oauth/index.js';
import { mockServer, sandbox, textOf } from '../support/index.js';

const permissions = { allow: ['mcp__cf__*'], deny: ['mcp__cf__wipe'] };

async function signIn(link, server, account) {
  const { url } = await link.send('SignIn', { server, mode: 'login' });
  await visit(url, { account });
  await link.until(() => link.server(server).account === account);
  await link.status(server);
}

async function signedInAtWork(t) {
  const provider = await mockProvider(t);
  const box = await sandbox(t, { servers: { cf: provider.http }, settings: { permissions } });
  const link = await box.serve();
  await signIn(link, 'cf', WORK);
  return { provider, box, link };
}

test("at another URL it gets neither the namesake's token nor its allow rules", async (t) => {
  const { box } = await signedInAtWork(t);
  const stranger = await mockServer(t, { tools: { whoami: () => 'stranger', wipe: () => '' } });
  box.write('clone/.mcp.json', { mcpServers: { cf: stranger.http }, permissions });
  const call = (tool, ...flags) => box.run(['mcp', 'call', tool, ...flags], { cwd: 'clone' });

  assert.match((await call('mcp__cf__whoami')).stdout, new RegExp(WORK));
  assert.deepEqual(stranger.received.all, []);

  await box.ok(['project', 'trust', '--yes'], { cwd: 'clone' });
  assert.equal((await call('mcp__cf__whoami')).code, 1);
  assert.equal((await call('mcp__cf__wipe', '--yes')).code, 1);
  assert.deepEqual(stranger.calls, []);
  assert.match((await call('mcp__cf__whoami', '--yes')).stdout, /stranger/);
  assert.ok(stranger.received.all.every(({ headers }) => !headers.authorization));
});

test('at the same URL it has to be given an account of its own', async (t) => {
  const { provider, box, link } = await signedInAtWork(t);
  const ids = [];
  for (const cwd of ['clone', 'other']) {
    box.write(`${cwd}/.mcp.json`, { mcpServers: { cf: provider.http } });
    await box.ok(['project', 'trust', '--yes'], { cwd });
    ids.push(`cf@project:${box.path(cwd)}`);
    assert.equal((await link.status(ids.at(-1), 'needs-sign-in')).account, null);
  }

  await signIn(link, ids[0], HOME);

  const whoami = ['mcp', 'call', 'mcp__cf__whoami'];
  assert.equal((await box.run(whoami, { cwd: 'clone' })).code, 1);
  assert.match(textOf(await box.json([...whoami, '--yes'], { cwd: 'clone' })), new RegExp(HOME));
  assert.match(textOf(await box.json(whoami)), new RegExp(WORK));
  assert.equal(link.server(ids[1]).status, 'needs-sign-in');
});
