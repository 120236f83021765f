// An API key for a server whose file belongs to a team or to a plugin.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { mockServer, sandbox, textOf } from '../support/index.js';

const FILE = 'kit/.mcp.json';
const cwd = 'kit';
const TRUST = { project: ['project', 'trust', '--yes'], plugin: ['plugin', 'add', '.', '--yes'] };

/** A trusted project or plugin with a server for each `Authorization` value, by name. */
async function trusted(t, scope, values) {
  const mock = await mockServer(t, { tools: { key: (_, { headers }) => headers.authorization } });
  const box = await sandbox(t);
  const entry = ([name, Authorization]) => [name, { ...mock.http, headers: { Authorization } }];
  box.write(FILE, { mcpServers: Object.fromEntries(Object.entries(values).map(entry)) });
  await box.ok(TRUST[scope], { cwd });
  const place = scope === 'project' ? { cwd } : {};
  const setKey = (name, input) => box.run(['mcp', 'set-key', name], { ...place, input });
  const sent = async (name) =>
    textOf(await box.json(['mcp', 'call', `mcp__${name}__key`, '--yes'], place));
  return { box, mock, setKey, sent };
}

for (const scope of Object.keys(TRUST)) {
  test(`a ${scope}'s server gets its key, and the file stays as it is`, async (t) => {
    const { box, setKey, sent } = await trusted(t, scope, {
      a: 'Bearer ${TOKEN}',
      b: 'Bearer ${TOKEN}',
      whole: '${HEADER:-}',
      stored: 'Bearer ${secret:KEY}',
    });
    const before = box.read(FILE);
    const keys = { a: 'one', b: 'Bearer two', whole: 'Bearer three', stored: 'four' };

    for (const [name, key] of Object.entries(keys)) assert.equal((await setKey(name, key)).code, 0);

    assert.deepEqual(await Promise.all(Object.keys(keys).map(sent)), [
      'Bearer one',
      'Bearer two',
      'Bearer three',
      'Bearer four',
    ]);
    await setKey('a', 'newer');
    assert.equal(await sent('a'), 'Bearer newer');
    assert.equal(box.read(FILE), before);
  });
}

test('a key inside a longer value is replaced, and the rest of the value stays', async (t) => {
  const { box, setKey, sent } = await trusted(t, 'project', { a: 'Token token=${secret:KEY}' });
  const before = box.read(FILE);

  for (const key of ['first', 'second']) {
    await setKey('a', key);
    assert.equal(await sent('a'), `Token token=${key}`);
  }
  assert.equal(box.read(FILE), before);
});

test("a plugin's server gets a key that it takes as an argument", async (t) => {
  const mock = await mockServer(t, { tools: { args: (_, { peer }) => peer.args.join(' ') } });
  const box = await sandbox(t);
  const args = [...mock.stdio.args, '${PWD:-.}', '${user_config.api_key}'];
  box.write(FILE, { a: { ...mock.stdio, args } });
  await box.ok(TRUST.plugin, { cwd });

  await box.ok(['mcp', 'set-key', 'a'], { input: 'hush' });

  assert.match(textOf(await box.json(['mcp', 'call', 'mcp__a__args', '--yes'])), / hush$/);
});

test("a key written in a project's file makes way for a variable", async (t) => {
  const { box, setKey, sent } = await trusted(t, 'project', { a: 'Bearer your-token' });

  await setKey('a', 'hush');

  assert.equal(await sent('a'), 'Bearer hush');
  assert.match(box.read(FILE), /"Bearer \$\{AUTHORIZATION\}"/);
});

test("a key written in a plugin's file stays, and the way round it works", async (t) => {
  const { box, mock, setKey, sent } = await trusted(t, 'plugin', { a: 'Bearer built-in' });

  const { stderr } = await setKey('a', 'mine');
  assert.match(stderr, /plugin kit sets Authorization itself.*keyrack mcp install a/s);

  await box.ok(['mcp', 'install', 'a', mock.http.url, '--header', 'Authorization: Bearer mine']);
  assert.equal(await sent('a'), 'Bearer mine');
});
