// mcp.json as people edit it, and as Keyrack edits it for them.

import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { test } from 'node:test';

import { ended, mockServer, sandbox } from '../support/index.js';

const FILE = '.keyrack/mcp.json';
const off = (command = 'true') => ({ command, disabled: true });
const install = (box, name) => box.run(['mcp', 'install', name, '--disabled', '--', 'true']);

test('a first run has the four presets, switched off, and one asks for its key', async (t) => {
  const box = await sandbox(t, { servers: null });
  const link = await box.serve();

  assert.deepEqual(
    link.snapshot.servers.map(({ name, status, preset }) => [name, status, preset]),
    ['cloudflare', 'playwright', 'web-reader', 'zai-mcp-server'].map((name) => [name, 'off', true]),
  );
  await assert.rejects(link.send('SwitchServer', { server: 'web-reader', on: true }), {
    code: 'needs-key',
  });
  await link.send('SetApiKey', { server: 'web-reader', value: 'typed-key' });
  assert.deepEqual(link.server('web-reader').apiKey, { name: 'Authorization', missing: false });
  assert.doesNotMatch(box.read(FILE), /typed-key/);

  const draft = { name: 'playwright', entry: off() };
  const [clash] = await link.send('CheckServer', { draft, editing: 'web-reader' });
  assert.match(clash.message, /already a server named/);
  assert.equal((await install(box, 'playwright')).code, 0);
  assert.match((await install(box, 'playwright')).stderr, /--replace/);
});

test('a save restarts only what changed, and a bad entry fails alone', async (t) => {
  const [same, changed] = await Promise.all([mockServer(t), mockServer(t)]);
  const box = await sandbox(t, { servers: { same: same.stdio, changed: changed.stdio } });
  const link = await box.serve();
  await link.send('ListServers', { wait: true });

  const restarted = changed.peers.next();
  box.writeServers({
    bad: { command: 'x', args: 'not a list' },
    changed: { ...changed.stdio, env: { LEVEL: 2 } },
    same: { ...same.stdio, note: 'an unknown key' },
  });

  assert.equal((await restarted).env.LEVEL, '2');
  await ended(changed.peers.all[0].pid);
  assert.match((await link.status('bad', 'failed')).error, /"args" must be a list/);
  await link.status('changed');
  assert.equal(same.peers.all.length, 1);
});

test('a file that does not parse is reported and left alone while servers run on', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: { a: mock.http } });
  const link = await box.serve();
  const good = box.read(FILE);

  for (const [damaged, reason] of [
    ['{\n  "mcpServers": {\n    "a": {"url": ', /line 3, column \d+/],
    ['{"mcpServers": {"a": {} "b": {}}}', /line 1, column \d+/],
    [Buffer.from(`\ufeff${good}`, 'utf16le'), /Save it as UTF-8/],
    ['{"version": 2}', /newer Keyrack/],
  ]) {
    box.write(FILE, damaged);
    await link.until(({ problems }) => reason.test(problems[0]?.message));
    const refused = await install(box, 'b');

    assert.equal(refused.code, 1);
    assert.match(refused.stderr, reason);
    assert.deepEqual(fs.readFileSync(box.path(FILE)), Buffer.from(damaged));
    assert.equal((await link.call('mcp__a__echo', { text: 'up' })).content[0].text, 'up');
    box.write(FILE, good);
    await link.until(({ problems }) => problems.length === 0);
  }
});

test('writers at the same moment lose no entry', async (t) => {
  const box = await sandbox(t);
  const link = await box.serve();
  const names = Array.from({ length: 6 }, (_, index) => `s${index}`);

  box.writeServers({ editor: off() });
  await Promise.all([
    ...names.map((name) => install(box, `cli-${name}`)),
    ...names.map((name) =>
      link.send('AddServer', { draft: { name, entry: off() }, replace: false }),
    ),
  ]);

  assert.deepEqual(Object.keys(box.readJson(FILE).mcpServers).sort(), [
    ...names.map((name) => `cli-${name}`),
    'editor',
    ...names,
  ]);
});

test('a write keeps comments, unknown keys, permissions and a chain of links', async (t) => {
  const box = await sandbox(t, { servers: null });
  const text =
    '\ufeff{\r\n\t// Mine.\r\n\t"theme": "dark",\r\n\t"mcpServers": {\r\n\t\t"a": {"command": "true", "disabled": true},\r\n\t},\r\n}\r\n';
  const target = box.write('dotfiles/real.json', text, 0o640);
  fs.symlinkSync('real.json', box.path('dotfiles/link.json'));
  fs.symlinkSync('../dotfiles/link.json', box.path(FILE));
  const link = await box.serve();

  await install(box, 'b');
  assert.match(box.read(target), /\r\n\t\t"b": \{\r\n\t\t\t"type": "stdio"/);
  await box.ok(['mcp', 'uninstall', 'b']);

  assert.equal(box.read(target), text);
  assert.equal(fs.statSync(target).mode & 0o777, 0o640);
  assert.equal(fs.readlinkSync(box.path(FILE)), '../dotfiles/link.json');
  box.write(target, { mcpServers: { behind: off('false') } });
  await link.status('behind', 'off');
});

test('a dangling or read-only target is left alone, and the text to add is shown', async (t) => {
  const box = await sandbox(t, { servers: null });
  fs.symlinkSync('../real.json', box.path(FILE));

  const dangling = await install(box, 'a');
  assert.match(dangling.stderr, /"a": \{"type":"stdio".*does not exist/s);
  assert.equal(fs.existsSync(box.path('real.json')), false);

  box.write('real.json', '{}', 0o400);
  assert.match((await install(box, 'a')).stderr, /"a": \{"type":"stdio".*read-only/s);
  assert.equal(box.read('real.json'), '{}');
});

test('variables expand when connecting, and the file keeps their text', async (t) => {
  const mock = await mockServer(t);
  const local = {
    ...mock.stdio,
    args: [...mock.stdio.args, '${TOKEN}'],
    env: { A: '${env:TOKEN}', B: '${UNSET:-fallback}' },
  };
  const remote = {
    url: `${mock.http.url}?from=\${UNSET:-here}`,
    headers: { 'X-A': '${TOKEN}', 'X-None': '${UNSET:-}' },
  };
  const box = await sandbox(t, { servers: { local, remote, unset: { url: '${NOWHERE}/mcp' } } });
  const link = await box.serve({ env: { TOKEN: 'from-the-shell' } });
  await link.send('ListServers', { wait: true });

  const { args, env } = await mock.peers.find(({ pid }) => pid);
  assert.deepEqual([args, env.A, env.B], [['from-the-shell'], 'from-the-shell', 'fallback']);
  const { headers } = await mock.received.find((message) => message.headers);
  assert.deepEqual([headers['x-a'], headers['x-none']], ['from-the-shell', undefined]);
  assert.match(link.server('unset').error, /NOWHERE is not set/);

  const { entry } = await link.send('ShowServer', { server: 'local' });
  const draft = { name: 'local', entry: { ...entry, timeout: 5 } };
  await link.send('EditServer', { server: 'local', draft });
  assert.deepEqual(box.readJson(FILE).mcpServers.local, { ...local, timeout: 5 });
});

test('a typed secret stays out of the file, survives an edit, and serves no other entry', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t);
  const link = await box.serve();
  const { command, args } = mock.stdio;
  await box.ok(['mcp', 'install', 'a', '--env', 'TOKEN=hush', '--', command, ...args]);
  await link.status('a');

  const { entry } = await link.send('ShowServer', { server: 'a' });
  assert.deepEqual(entry.env, { TOKEN: '${secret:TOKEN}' });
  const restarted = mock.peers.next();
  await link.send('EditServer', {
    server: 'a',
    draft: { name: 'b', entry: { ...entry, timeout: 5 } },
  });
  assert.equal((await restarted).env.TOKEN, 'hush');

  await link.send('AddServer', { draft: { name: 'a', entry }, replace: false });
  assert.match((await link.status('a', 'failed')).error, /secret TOKEN has no value/);
});

test('settings in another letter case hold, and a wrong value is named', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: { a: mock.http } });
  const file = '.keyrack/settings.json';
  box.write(
    file,
    '\ufeff{"Permissions": {"Allow": ["mcp__*"], /* no */ "DENY": ["mcp__a__echo"],}}',
  );
  const link = await box.serve();

  await assert.rejects(link.call('mcp__a__echo'), /refused/);
  await box.ok(['permissions', 'deny', 'mcp__a__other']);
  assert.match(box.read(file), /\/\* no \*\/ "deny": \[\s*"mcp__a__echo",\s*"mcp__a__other"/);

  box.write(file, { permissions: { deny: 'mcp__a__echo' } });
  const problem = await link.until(({ problems }) => problems[0]);
  assert.match(problem.message, /permissions\.deny: invalid type/);
  await assert.rejects(link.call('mcp__a__echo'), /refused/);
});
