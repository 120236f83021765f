// The record of calls.

import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { test } from 'node:test';

import { RpcError, never } from '../support/index.js';
import { activity, call, failure, restart, start, tools } from './setup.js';

const permissions = { allow: ['mcp__*'], deny: ['mcp__a__denied'] };
const summary = (rows) => rows.map(({ tool, outcome }) => `${tool} ${outcome}`);

test('every call and refusal is recorded and shown live, without its contents', async (t) => {
  const a = {
    fine: () => 'result-marker "isError":true',
    failing: () => ({ isError: true, content: [{ type: 'text', text: 'result-marker' }] }),
    throwing: () => Promise.reject(new RpcError(-32603, 'result-marker')),
    denied: {},
  };
  const { box, link } = await start(t, { a }, { permissions });
  for (const tool of [...Object.keys(a), 'absent']) {
    await failure(call(link, `mcp__a__${tool}`, { text: 'argument-marker' }));
  }

  const rows = await activity(link);
  assert.deepEqual(summary(rows), [
    'mcp__a__absent error',
    'mcp__a__denied refused',
    'mcp__a__throwing error',
    'mcp__a__failing error',
    'mcp__a__fine ok',
  ]);
  assert.deepEqual([rows[4].server, rows[4].decision], ['a', 'Allowed by mcp__*']);
  const live = () => link.events.all.flatMap(({ type, data }) => (type === 'activity' ? data : []));
  await link.until(() => live().length === rows.length);
  assert.deepEqual(live().reverse(), rows);

  await box.stopHost();
  for (const [name, text] of box.dataFiles())
    assert.doesNotMatch(text, /(argument|result)-marker/, name);
  assert.equal(statSync(box.path('.keyrack/state.db')).mode & 0o077, 0);
});

test('the record can be filtered and paged', async (t) => {
  const servers = { a: tools('get_it', 'getXit', 'denied'), b: tools('get_it') };
  const { box, link } = await start(t, servers, { permissions });
  for (const tool of ['a__get_it', 'a__getXit', 'a__denied']) {
    await failure(call(link, `mcp__${tool}`));
  }
  await (await box.bridge({ args: ['--client', 'editor'] })).call('mcp__b__get_it');
  const found = async (...query) => (await activity(link, ...query)).map(({ tool }) => tool);

  assert.deepEqual(await found({ text: 'GET_' }), ['mcp__b__get_it', 'mcp__a__get_it']);
  assert.deepEqual(await found({ text: "%' OR 1" }), []);
  assert.deepEqual(await found({ client: 'editor' }), ['mcp__b__get_it']);
  assert.deepEqual(await found({ server: 'a', outcome: 'refused' }), ['mcp__a__denied']);
  const [, { id }] = await activity(link, {}, { limit: 2 });
  assert.deepEqual(await found({}, { before: id, limit: 1 }), ['mcp__a__getXit']);
});

test('a clean exit loses no row, not even of a call that it cuts short', async (t) => {
  const { box, link, mocks } = await start(t, { a: { x: {}, stuck: never } }, { permissions });
  const stuck = failure(call(link, 'mcp__a__stuck'));
  await mocks.a.received.find(({ params }) => params?.name === 'stuck');
  await Promise.all(Array.from({ length: 20 }, () => call(link, 'mcp__a__x')));

  const rows = await activity(await restart(box));
  await stuck;
  assert.deepEqual(summary(rows), ['mcp__a__stuck error', ...Array(20).fill('mcp__a__x ok')]);
});

test('rows past their age are removed, and their ids are not used again', async (t) => {
  const { box, link } = await start(t, { a: tools('x') }, { permissions });
  await call(link, 'mcp__a__x');
  const [old] = await activity(link);
  await box.stopHost();
  box.writeSettings({ permissions, preferences: { activityDays: 0 } });

  const later = await box.serve();
  assert.deepEqual(await activity(later), []);
  await call(later, 'mcp__a__x');
  assert.ok((await activity(later))[0].id > old.id);
});
