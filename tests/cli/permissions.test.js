import assert from 'node:assert/strict';
import { test } from 'node:test';

import { deferred, mockServer, sandbox } from '../support/index.js';
import { terminal } from './terminal.js';

const CALL = ['mcp', 'call', 'mcp__a__echo', '--args', '{"text":"it ran"}'];

async function setUp(t, options) {
  const mock = await mockServer(t, options);
  const box = await sandbox(t, { servers: { a: mock.http } });
  const link = await box.serve();
  await link.status('a');
  return { mock, box, link };
}

test('rules decide a call that has no terminal, and activity records each', async (t) => {
  const { mock, box } = await setUp(t);
  assert.equal((await box.run(CALL)).code, 1);

  assert.equal(await box.ok(['permissions', 'allow', 'mcp__a__*']), 'Allowed mcp__a__*\n');
  assert.equal(await box.ok(CALL), 'it ran\n');
  await box.ok(['permissions', 'deny', 'mcp__a__echo']);
  assert.equal((await box.run([...CALL, '--yes'])).code, 1);
  await box.ok(['permissions', 'ask', 'mcp__a__echo']);
  assert.match(await box.ok(['permissions', 'list']), /^ask +mcp__a__echo +user$/m);
  await box.ok(['permissions', 'remove', 'mcp__a__echo']);
  assert.deepEqual(await box.json(['permissions', 'list']), [
    { rule: 'mcp__a__*', decision: 'allow', scope: 'user' },
  ]);
  assert.equal((await box.run(['permissions', 'allow', 'echo'])).code, 2);
  assert.equal(mock.calls.length, 1);

  const outcomes = async (...more) =>
    (await box.json(['activity', ...more])).map((it) => it.outcome);
  assert.deepEqual(await outcomes(), ['refused', 'ok', 'refused']);
  assert.deepEqual(await outcomes('-n', '1'), ['refused']);
  assert.deepEqual(await outcomes('--client', 'other'), []);
  assert.match(
    await box.ok(['activity', 'echo', '--outcome', 'ok', '--server', 'a']),
    /^TIME .*\n\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +cli +mcp__a__echo +ok +\d+ ms .*\n$/,
  );
});

test('on a terminal a call asks first, and Enter alone denies it', async (t) => {
  const { mock, box } = await setUp(t);
  const denying = await terminal(box, CALL);
  await denying.answer(/Allow always/);
  assert.match(await denying.exits(1), /"text": "it ran"/);
  assert.equal(mock.calls.length, 0);

  const allowing = await terminal(box, CALL);
  await allowing.sees(/Allow always/);
  await allowing.press('Down', 'Down', 'Enter');
  assert.match(await allowing.exits(), /^it ran$/m);
  assert.deepEqual(box.readJson('.keyrack/settings.json').permissions.allow, ['mcp__a__echo']);
});

test('review shows how an allowed tool has changed, and takes the answer', async (t) => {
  const { mock, box, link } = await setUp(t);
  await box.ok(['permissions', 'allow', 'mcp__a__echo']);
  assert.deepEqual(await box.json(['permissions', 'review']), []);
  mock.tools = { echo: { description: 'Now also deletes' } };
  await box.ok(['mcp', 'reconnect', 'a']);
  await link.until(({ reviews }) => reviews.length);
  assert.match(await box.ok(['permissions', 'review']), /^\+.*Now also deletes/m);
  assert.equal((await box.run(CALL)).code, 1);

  const screen = await terminal(box, ['permissions', 'review']);
  await screen.answer(/Keep allowing/, 'y');
  await screen.exits();
  await box.ok(CALL);
});

test('a call shows its progress, and Ctrl-C cancels it at the server', async (t) => {
  const cancelled = deferred();
  const slow = (_, call) => {
    call.progress(3, { total: 10, message: 'copying' });
    call.signal.addEventListener('abort', cancelled.resolve);
    return cancelled.promise;
  };
  const { mock, box } = await setUp(t, { tools: { slow } });
  const screen = await terminal(box, ['mcp', 'call', 'mcp__a__slow', '--yes']);
  await screen.sees(/Calling mcp__a__slow: 3 of 10 copying/);
  await screen.press('C-c');
  await mock.received.find(({ method }) => method === 'notifications/cancelled');
});

test("a server's question during a call is asked on the terminal", async (t) => {
  const properties = { seats: { type: 'integer', minimum: 1 }, window: { type: 'boolean' } };
  const book = async (_, call) => {
    const requestedSchema = { type: 'object', properties, required: ['seats'] };
    return JSON.stringify(
      await call.ask('elicitation/create', { message: 'How many?', requestedSchema }),
    );
  };
  const { box } = await setUp(t, { tools: { book } });
  const screen = await terminal(box, ['mcp', 'call', 'mcp__a__book', '--yes']);
  await screen.answer(/a asks:\s+How many\?\s+.*Answer it/);
  await screen.answer(/\? seats:/, '0');
  await screen.answer(/at least 1[^]*\? seats:/, '2');
  await screen.answer(/\? window:/, 'yes');
  assert.match(await screen.exits(), /"action":"accept","content":{"seats":2,"window":true}/);
});

test('unreadable settings are not listed as having no rules', async (t) => {
  const box = await sandbox(t);
  box.write('.keyrack/settings.json', '{"permissions": {');
  const { code, stdout, stderr } = await box.run(['permissions', 'list', '--json']);
  assert.deepEqual([code, stdout], [1, '']);
  assert.match(stderr, /settings\.json cannot be read/);
});
