// What people write or type that a tidy example would not have.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { sandbox } from '../support/index.js';

test('of a key that stands twice, the one that counts is edited', async (t) => {
  const box = await sandbox(t);
  const entry = '{ "command": "true" }';
  box.write('.keyrack/mcp.json', `{ "mcpServers": { "a": ${entry}, "a": ${entry} } }`);
  box.write('.keyrack/settings.json', '{ "permissions": { "deny": [], "deny": [] } }');
  const link = await box.serve();

  assert.equal((await link.send('SwitchServer', { server: 'a', on: false })).status, 'off');
  await link.send('SetRule', { rule: 'mcp__a__wipe', decision: 'deny' });
  assert.deepEqual(box.readJson('.keyrack/settings.json').permissions.deny, ['mcp__a__wipe']);
});

test('a secret stays hidden in a misplaced command line, a mistyped URL or a variable', async (t) => {
  const servers = {
    line: { command: 'nosuch --token hush-in-line' },
    typo: { url: 'htp:/x?api_key=hush-in-url' },
    passed: { command: 'sh', args: ['-c', 'echo $PW >&2; exit 1'], env: { PW: '${V}' } },
  };
  const box = await sandbox(t, { servers, env: { V: 'hush-in-variable' } });
  const link = await box.serve();

  for (const server of Object.keys(servers)) {
    const shown = [await link.status(server, 'failed'), await link.send('ReadLog', { server })];
    assert.doesNotMatch(JSON.stringify(shown), /hush/);
  }
});

test('every OAuth setting has a flag, and a private key is a secret', async (t) => {
  const box = await sandbox(t);
  const [issuer, clientMetadataUrl] = ['https://id.example.com', 'https://example.com/client.json'];
  const flags = [
    ...['--issuer', issuer, '--client-metadata-url', clientMetadataUrl],
    ...['--token-auth-method', 'none', '--private-key', '-----BEGIN PRIVATE KEY-----\nhush'],
  ];

  await box.ok(['mcp', 'install', 'a', '--disabled', ...flags, 'https://example.com/mcp']);

  assert.deepEqual(box.readJson('.keyrack/mcp.json').mcpServers.a.oauth, {
    issuer,
    clientMetadataUrl,
    tokenAuthMethod: 'none',
    privateKey: '${secret:PRIVATE_KEY}',
  });
});

test('a number in args or env keeps its spelling', async (t) => {
  const box = await sandbox(t);
  const written = '"args": [3.10, 1e3, 80], "env": { "V": 1.0 }, "disabled": true';
  box.write('.keyrack/mcp.json', `{ "mcpServers": { "a": { "command": "true", ${written} } } }`);

  const { entry } = await (await box.serve()).send('ShowServer', { server: 'a' });

  assert.deepEqual([entry.args, entry.env], [['3.10', '1e3', '80'], { V: '1.0' }]);
});

test('a password made of digits is still a secret', async (t) => {
  const box = await sandbox(t);
  const link = await box.serve();
  const env = { DB_PASSWORD: '20240607', TIMEOUT: '600000' };
  const entry = { command: 'true', args: ['postgres://me:20240607@db/shop'], env, disabled: true };

  await link.send('AddServer', { draft: { name: 'db', entry }, replace: false });

  assert.doesNotMatch(box.read('.keyrack/mcp.json'), /20240607/);
  assert.match(box.read('.keyrack/mcp.json'), /600000/);
});

test('the form warns of an address that others on the network could read', async (t) => {
  const link = await (await sandbox(t)).serve();
  const problems = (url) =>
    link.send('CheckServer', { draft: { name: 'a', entry: { type: 'ws', url } } });

  for (const url of ['http://example.com', 'ws://localhost.example.com']) {
    assert.match((await problems(url))[0].message, /not encrypted/);
  }
  for (const url of ['wss://example.com', 'ws://app.localhost', 'http://[::ffff:127.0.0.1]']) {
    assert.deepEqual(await problems(url), [], url);
  }
});

test('a short value under an innocent name in a URL is shown nowhere', async (t) => {
  const echo = { command: 'sh', args: ['-c', 'echo "$0" >&2; exit 1', 'https://example.com?k=zq'] };
  const remote = { url: 'https://example.com/mcp?k=zq', disabled: true };
  const box = await sandbox(t, { servers: { echo, remote } });
  box.write('.cursor/mcp.json', { mcpServers: { other: { url: 'https://example.com/?k=zq' } } });
  await (await box.serve()).status('echo', 'failed');

  for (const command of [
    'mcp list',
    'mcp show remote',
    'mcp logs echo',
    'import --dry-run',
    'doctor',
  ]) {
    const { stdout } = await box.run([...command.split(' '), '--json']);
    assert.match(stdout, /example\.com/, command);
    assert.doesNotMatch(stdout, /=zq/, command);
  }
});
