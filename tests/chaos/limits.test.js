// Each limit, met and then passed by one, on a host with a cap on its memory and processor time.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { MB, mockServer, numbered, raw, sandbox, textOf } from '../support/index.js';
import { serveBehind } from './confined.js';

const CAPS = `prlimit --data=${768 * MB} --cpu=60`;
const OFF = { command: 'unused', disabled: true };
const settings = { permissions: { allow: ['mcp__*'] } };

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

async function start(t, servers) {
  const box = await sandbox(t, { servers, settings });
  return { box, link: await serveBehind(box, CAPS) };
}

/** The text of a call's error, in whichever form it comes. */
const errorOf = (call) =>
  call.then(
    (result) => (result.isError ? textOf(result) : 'no error'),
    (error) => error.message,
  );

test('a config file of 10 MB', async (t) => {
  const { box, link } = await start(t, {});
  const file = (name, size) => JSON.stringify({ mcpServers: { [name]: OFF } }).padEnd(size, '\n');
  box.write('.keyrack/mcp.json', file('under', 10 * MB));
  await link.status('under', 'off');

  box.write('.keyrack/mcp.json', file('over', 10 * MB + 1));
  await link.problem(/limit of 10 MB/);
  assert.deepEqual(
    link.snapshot.servers.map(({ name }) => name),
    ['under'],
  );
});

test('a config file nested 128 deep', async (t) => {
  const { box, link } = await start(t, {});
  const file = (name, depth) =>
    `{"mcpServers": {"${name}": ${JSON.stringify(OFF)}}, "x": ${nested(depth - 1)}}`;
  box.write('.keyrack/mcp.json', file('under', 128));
  await link.status('under', 'off');

  for (const depth of [129, 1_000_000]) {
    box.write('.keyrack/mcp.json', file('over', depth));
    await link.problem(/limit of 128/);
    box.write('.keyrack/mcp.json', file('under', 2));
    await link.until(({ problems }) => problems.length === 0);
  }
});

test('500 servers', async (t) => {
  const { box, link } = await start(t, numbered('n', 500, OFF));
  assert.equal(link.snapshot.servers.filter(({ status }) => status === 'off').length, 500);
  const draft = { name: 'more', entry: OFF };
  await assert.rejects(link.send('AddServer', { draft, replace: false }), /limit of 500/);

  box.writeServers(numbered('n', 501, OFF));
  await link.until((snapshot) => /limit of 500/.test(JSON.stringify(snapshot)));
  assert.equal(link.snapshot.servers.filter(({ status }) => status === 'off').length, 500);
});

test('10,000 tools', async (t) => {
  const [many, one] = [await mockServer(t, { tools: numbered('n', 10_000) }), await mockServer(t)];
  const { box, link } = await start(t, { many: many.http });
  assert.equal((await link.status('many')).tools, 10_000);
  const client = await box.bridge();
  assert.equal((await client.toolNames()).filter((name) => name.includes('many')).length, 10_000);

  box.writeServers({ many: many.http, one: one.http });
  assert.match((await link.status('one', 'failed')).error, /limit of 10,?000 tools/);
  assert.equal(textOf(await client.call('mcp__many__n9999')), 'n9999');
});

for (const transport of ['http', 'sse', 'ws']) {
  test(`a message nested 128 deep, over ${transport}`, async (t) => {
    // The message and its result or params are two levels, and the arguments a third.
    const deep = ({ depth }) => raw(`{"content":[],"x":${nested(depth - 2)}}`);
    const mock = await mockServer(t, { tools: { deep } });
    const { box } = await start(t, { a: mock[transport] });
    const client = await (transport === 'http' ? box.httpClient() : box.bridge());
    const down = (depth) => errorOf(client.call('mcp__a__deep', { depth }));
    const up = (depth) =>
      errorOf(client.call('mcp__a__deep', { depth: 3, x: JSON.parse(nested(depth - 3)) }));

    for (const send of [up, down]) {
      assert.match(await send(129), /limit of 128/);
      assert.equal(await send(128), 'no error');
    }
    assert.match(await down(1_000_000), /limit of 128/);
  });
}

test('a message of 64 MB', async (t) => {
  // Leaves room for the JSON-RPC frame around the text.
  const [under, over] = [64 * MB - 1024, 64 * MB + 1];
  const tools = { make: ({ size }) => 'x'.repeat(size), take: ({ text }) => `${text.length}` };
  const { box } = await start(t, { a: (await mockServer(t, { tools })).http });
  const client = await box.bridge();
  const make = (size) => client.call('mcp__a__make', { size });
  const take = (size) => client.call('mcp__a__take', { text: 'x'.repeat(size) });

  assert.match(await errorOf(make(over)), /limit of 64 MB/);
  assert.match(await errorOf(take(over)), /limit of 64 MB/);
  assert.equal(textOf(await make(under)).length, under);
  assert.equal(textOf(await take(under)), `${under}`);
});
