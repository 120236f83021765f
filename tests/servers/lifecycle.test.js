// Starting, stopping and sharing servers.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { ended, mockServer, never, sandbox, textOf } from '../support/index.js';

const settings = { permissions: { allow: ['mcp__*'] }, preferences: { retryFirst: 0.02 } };

test('a server that hangs delays no other', async (t) => {
  const hung = await mockServer(t, { methods: { 'server/discover': never, initialize: never } });
  const good = await mockServer(t);
  const box = await sandbox(t, { servers: { a: hung.stdio, b: hung.http, z: good.stdio } });
  const link = await box.serve();

  assert.equal((await link.status('z')).tools, 1);
  assert.deepEqual([link.server('a').status, link.server('b').status], ['starting', 'starting']);
});

test('a killed server is shown as down and comes back, until it is switched off', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: { a: mock.stdio }, settings });
  const link = await box.serve();
  await link.status('a');

  const down = link.events.next(({ data }) => data.status === 'reconnecting');
  const second = mock.peers.next();
  process.kill(mock.peers.all[0].pid, 'SIGKILL');
  assert.equal((await down).data.tools, 1);
  await second;
  await link.status('a');

  await box.ok(['mcp', 'disable', 'a']);
  await ended((await second).pid);
  assert.equal(link.server('a').status, 'off');
  await assert.rejects(link.call('mcp__a__echo'), /switched off/);
});

test('tools, prompts and resources follow change notices', async (t) => {
  for (const era of ['legacy', 'modern']) {
    let names = ['one'];
    const methods = {
      'prompts/list': () => ({ prompts: names.map((name) => ({ name })) }),
      'resources/list': () => ({ resources: names.map((name) => ({ name, uri: `a:${name}` })) }),
    };
    const mock = await mockServer(t, { era, methods });
    const box = await sandbox(t, { servers: { a: mock.stdio } });
    const link = await box.serve();
    await link.status('a');
    if (mock.modern) await mock.received.find(({ method }) => method === 'subscriptions/listen');

    names = ['two', 'one'];
    mock.notify('notifications/prompts/list_changed');
    mock.notify('notifications/resources/list_changed');
    mock.setTools({ added: () => '', echo: () => '' });
    await link.until(() => link.server('a').tools === 2);

    const { prompts, resources } = await link.send('ShowServer', { server: 'a' });
    const tools = await link.send('ListTools', { server: 'a' });
    assert.deepEqual(
      [tools, prompts, resources].map((list) => list.map(({ name }) => name)),
      [
        ['mcp__a__echo', 'mcp__a__added'],
        ['one', 'two'],
        ['one', 'two'],
      ],
    );
  }
});

test('an on-demand server starts on its first call and stops when idle', async (t) => {
  const mock = await mockServer(t);
  const servers = { a: { ...mock.stdio, start: 'on-demand', idleTimeout: 0.1 } };
  const box = await sandbox(t, { servers });
  await (await box.serve()).status('a', 'idle');
  await box.host.stop();

  const link = await box.serve();
  const [listed] = await link.send('ListServers', { wait: true });
  assert.deepEqual([listed.status, listed.tools, mock.peers.all.length], ['idle', 1, 1]);

  assert.equal(textOf(await link.call('mcp__a__echo', { text: 'woken' })), 'woken');
  await ended(mock.peers.all[1].pid);
  await link.status('a', 'idle');
});

test('share gives one instance for all, for each project or for each client', async (t) => {
  const mock = await mockServer(t, {
    tools: { where: (_, { peer }) => `${peer.pid} ${peer.cwd}` },
  });
  const shared = (share) => [share, { ...mock.stdio, share }];
  const servers = Object.fromEntries(['all', 'project', 'client'].map(shared));
  const box = await sandbox(t, { servers, settings });
  for (const folder of ['shop', 'blog']) box.write(`${folder}/README`, '');
  await box.serve();
  const clients = await Promise.all(
    [
      ['a', 'shop'],
      ['b', 'shop'],
      ['a', 'blog'],
    ].map(([name, cwd]) => box.bridge({ args: ['--client', name], cwd })),
  );

  for (const [share, processes, folders] of [
    ['all', 1, ['.', '.', '.']],
    ['project', 2, ['shop', 'shop', 'blog']],
    ['client', 3, ['shop', 'shop', 'blog']],
  ]) {
    const replies = await Promise.all(clients.map((client) => client.call(`mcp__${share}__where`)));
    const places = replies.map((reply) => textOf(reply).split(' '));
    assert.equal(new Set(places.map(([pid]) => pid)).size, processes, share);
    assert.deepEqual(
      places.map(([, cwd]) => cwd),
      folders.map((folder) => box.path(folder)),
    );
  }
});

test('a quiet remote server that has gone is noticed with no call', async (t) => {
  const mock = await mockServer(t, { era: 'modern', capabilities: { tools: {} } });
  const preferences = { probeInterval: 0.05, retryFirst: 0.02, retryLongest: 0.1 };
  const box = await sandbox(t, { servers: { a: mock.http }, settings: { preferences } });
  const link = await box.serve({ role: 'window' });
  await link.status('a');

  await mock.web.stop();
  await link.status('a', 'reconnecting');
  await mock.web.start();

  assert.equal((await link.status('a')).error, null);
});
