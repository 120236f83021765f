// Lists are read through all their pages, whatever a server does with its cursors.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { RpcError, eventually, mockServer } from '../support/index.js';
import { host } from './helpers.js';

const page = (names, nextCursor) => ({
  tools: names.map((name) => ({ name, inputSchema: { type: 'object' } })),
  nextCursor,
});
const listing = (t, list) => mockServer(t, { methods: { 'tools/list': list } });

test('every page is read once, without duplicates', async (t) => {
  const walks = {
    plain: { first: page(['a'], '2'), 2: page(['b'], '3'), 3: page(['c'], null) },
    emptyCursor: { first: page(['a'], ''), '': page(['b'], 'x'), x: page(['c']) },
    alwaysEmpty: { first: page(['a', 'b'], ''), '': page(['b', 'c'], '') },
    circle: { first: page(['a'], 'x'), x: page(['b'], 'y'), y: page(['c', 'a'], 'x') },
  };
  const mocks = {};
  for (const [name, pages] of Object.entries(walks)) {
    mocks[name] = await listing(t, ({ cursor = 'first' }) => pages[cursor]);
  }
  const entries = Object.fromEntries(Object.entries(mocks).map(([name, { ws }]) => [name, ws]));
  const { connected, toolsOf } = await host(t, entries);
  await connected();
  for (const [name, pages] of Object.entries(walks)) {
    assert.deepEqual(await toolsOf(name), ['a', 'b', 'c'], name);
    assert.equal(mocks[name].seen('tools/list').length, Object.keys(pages).length, name);
  }
});

test('pages that never end stop at the limit, and the log says so', async (t) => {
  const mock = await listing(t, ({ cursor = '0' }) => page(['a'], String(Number(cursor) + 1)));
  const { connected, logOf } = await host(t, { a: mock.ws });
  await connected();
  assert.equal(mock.seen('tools/list').length, 1000);
  assert.match(String(await logOf('a')), /first 1000 pages/);
});

test('an error on the second page keeps the last good list', async (t) => {
  const mock = await listing(t, () => page(['a', 'b']));
  const { link, connected, logOf, toolsOf } = await host(t, { a: mock.ws });
  await connected();
  mock.methods['tools/list'] = ({ cursor }) =>
    cursor ? Promise.reject(new RpcError(-32603, 'Page two is gone')) : page(['a'], '2');
  mock.notify('notifications/tools/list_changed');

  await eventually(async () => /Page two is gone/.test(await logOf('a')));
  assert.deepEqual(await toolsOf('a'), ['a', 'b']);
  assert.equal(link.server('a').status, 'connected');
});

test('marked arguments are repeated in headers, and a tool with a bad mark is left out', async (t) => {
  const schema = (properties) => ({ inputSchema: { type: 'object', properties } });
  const mark = (type, name) => ({ type, 'x-mcp-header': name });
  const tools = {
    good: schema({
      a: mark('string', 'A'),
      b: mark('boolean', 'B'),
      c: { properties: { d: mark('integer', 'D') } },
    }),
    number: schema({ a: mark('number', 'A') }),
    twice: schema({ a: mark('string', 'A'), b: mark('string', 'a') }),
    spaced: schema({ a: mark('string', 'A B') }),
    inList: schema({ a: { type: 'array', items: mark('string', 'A') } }),
  };
  const mock = await mockServer(t, { era: 'modern', tools });
  const { call, connected, toolsOf } = await host(t, { a: mock.http });
  await connected();
  assert.deepEqual(await toolsOf('a'), ['good']);

  await call('a', 'good', { a: ' two\nlines', b: null, c: { d: 7 } });
  const { headers } = mock.received.all.findLast(({ method }) => method === 'tools/call');
  assert.deepEqual(
    Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith('mcp-'))),
    {
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': 'good',
      'mcp-param-a': `=?base64?${btoa(' two\nlines')}?=`,
      'mcp-param-d': '7',
    },
  );
});

test('a call refused for its headers is sent again with those that the tool now wants', async (t) => {
  const run = (_, { headers }) =>
    headers['mcp-param-zone'] ?? Promise.reject(new RpcError(-32020, 'Mismatch'));
  const mock = await mockServer(t, { era: 'modern', tools: { go: { run } } });
  const { call, connected } = await host(t, { a: mock.http });
  await connected();
  mock.tools.go.inputSchema = {
    type: 'object',
    properties: { zone: { type: 'string', 'x-mcp-header': 'Zone' } },
  };
  assert.equal(await call('a', 'go', { zone: 'north' }), 'north');
});
