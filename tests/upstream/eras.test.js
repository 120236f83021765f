// Finding out which era a server speaks, and bearing with its harmless deviations.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import {
  LEGACY,
  MODERN,
  RpcError,
  eventually,
  frame,
  mockServer,
  never,
} from '../support/index.js';
import {
  EVENT_STREAM,
  JSON_BODY,
  everyTransport,
  host,
  protocolOf,
  shellServer,
} from './helpers.js';

const refuse = (code) => () => Promise.reject(new RpcError(code, 'No'));

test('a modern server is discovered over stdio, HTTP and WebSocket, and its changes are followed', async (t) => {
  const mock = await mockServer(t, { era: 'modern' });
  const entries = everyTransport(mock, {}, ['stdio', 'http', 'ws']);
  const { link, call, connected } = await host(t, entries);
  await connected();
  await mock.received.until(() => mock.seen('subscriptions/listen').length === 3);
  mock.setTools({ ...mock.tools, added: () => 'new' });

  for (const name of Object.keys(entries)) {
    assert.equal(await protocolOf(link, name), MODERN);
    await link.until(() => link.server(name).tools === 2);
    assert.equal(await call(name, 'added'), 'new');
  }
});

test('any odd answer to the probe, or none, leads to the older handshake', async (t) => {
  const answers = { invalid: refuse(-32600), params: refuse(-32602), internal: refuse(-32603) };
  Object.assign(answers, { own: refuse(1), empty: () => ({}), nothing: () => null, silent: never });
  const entries = {};
  for (const [name, answer] of Object.entries(answers)) {
    entries[name] = (await mockServer(t, { methods: { 'server/discover': answer } })).ws;
  }
  for (const status of [200, 400, 404, 405, 500]) {
    const intercept = (_, response, message) =>
      message?.method === 'server/discover' && response.writeHead(status).end('What?');
    entries[`http${status}`] = (await mockServer(t, { intercept })).http;
  }
  const { link, connected } = await host(t, entries);
  await connected();
  for (const name of Object.keys(entries)) assert.equal(await protocolOf(link, name), LEGACY);
  assert.ok(!link.events.all.some(({ data }) => data.error), 'no server failed on the way');
});

test('a server that the probe ends is started again, alone, and is not probed next time', async (t) => {
  const lock = `mkdir lock || echo clash >> history; trap 'rmdir lock' EXIT; echo start >> history`;
  const prepare = (box) =>
    shellServer(box, 'server', `${lock}; probed() { echo probe >> history; exit 1; }`);
  const { box, link, call, connected } = await host(t, { a: { command: '~/server' } }, { prepare });
  await connected();
  await link.send('Reconnect', { server: 'a' });
  assert.equal(await call('a', 'go'), 'done');
  assert.equal(box.read('history'), 'start\nprobe\nstart\nstart\n');
});

test('a modern server that is slower to start than the probe waits is still found', async (t) => {
  const mock = await mockServer(t, { era: 'modern' });
  const discover = mock.methods['server/discover'];
  mock.methods['server/discover'] = async () => {
    await mock.received.find(({ method }) => method === 'initialize');
    return discover();
  };
  const { link, connected } = await host(t, { a: mock.stdio });
  await connected();
  assert.equal(await protocolOf(link, 'a'), MODERN);
  assert.equal(mock.peers.all.length, 1);
});

test('a modern server whose first answer was lost still gets to ask for a sign-in', async (t) => {
  const statuses = [503, 400, 401];
  const intercept = (_, response, message) =>
    message && response.writeHead(statuses.shift() ?? 401).end();
  const mock = await mockServer(t, { era: 'modern', intercept });
  const { link } = await host(t, { a: mock.http });
  await link.status('a', 'needs-sign-in');
});

test('a server that changes era is followed', async (t) => {
  const mock = await mockServer(t);
  const { link, call, connected } = await host(t, { a: mock.ws });
  await connected();
  const modern = await mockServer(t, { era: 'modern' });
  Object.assign(mock, { modern: true, version: MODERN, methods: modern.methods });
  await link.send('Reconnect', { server: 'a' });
  assert.equal(await call('a', 'echo', { text: 'hi' }), 'hi');
  assert.equal(await protocolOf(link, 'a'), MODERN);
});

test('a pinned revision is the only one offered', async (t) => {
  const mock = await mockServer(t, { version: '2025-03-26' });
  const entries = {
    right: { ...mock.http, protocol: '2025-03-26' },
    wrong: { ...mock.http, protocol: '2025-06-18' },
  };
  const { link, errorOf } = await host(t, entries);
  await link.status('right');
  assert.match(await errorOf('wrong'), /speaks protocol 2025-03-26, and was offered 2025-06-18/);
  assert.deepEqual(mock.seen('server/discover'), []);
});

test('any 2xx acknowledges a notification, and only advertised features are asked for', async (t) => {
  const mocks = {};
  for (const [name, status, body] of [
    ['none', 204],
    ['empty', 200],
    ['null', 200, 'null'],
  ]) {
    const intercept = (_, response, message) =>
      message && !('id' in message) && response.writeHead(status, JSON_BODY).end(body);
    mocks[name] = await mockServer(t, { intercept });
  }
  const { call } = await host(
    t,
    Object.fromEntries(Object.entries(mocks).map(([name, { http }]) => [name, http])),
  );
  for (const [name, mock] of Object.entries(mocks)) {
    assert.equal(await call(name, 'echo', { text: name }), name);
    assert.deepEqual([...mock.seen('prompts/list'), ...mock.seen('resources/list')], []);
  }
});

test('a server that refuses pings and the lists that it advertised stays connected', async (t) => {
  const methods = { 'prompts/list': refuse(-32603), 'resources/list': refuse(-32000) };
  const statuses = [404, 400, 500];
  let pings = 0;
  const intercept = (_, response, { method, id } = {}) =>
    method === 'ping' &&
    response
      .writeHead(statuses[pings++ % 3], JSON_BODY)
      .end(frame({ id, error: { code: -32601, message: 'No' } }));
  const mock = await mockServer(t, { methods, intercept });
  const { link, connected } = await host(
    t,
    { a: mock.http },
    { preferences: { probeInterval: 0.05 } },
  );
  await connected();
  await eventually(() => pings > statuses.length);
  assert.equal(link.server('a').status, 'connected');
  assert.equal(mock.seen('initialize').length, 1);
});

test('a refused GET stream is not asked for again, and one that closes at once ever more slowly', async (t) => {
  const answers = { text: [200], closes: [200, EVENT_STREAM] };
  for (const status of [400, 404, 405, 406]) answers[`refused${status}`] = [status];
  const [entries, gets, mocks] = [{}, {}, []];
  for (const [name, head] of Object.entries(answers)) {
    gets[name] = [];
    const intercept = ({ method }, response) =>
      method === 'GET' && gets[name].push(performance.now()) && response.writeHead(...head).end();
    mocks.push(await mockServer(t, { intercept }));
    entries[name] = mocks.at(-1).http;
  }
  const { call, connected } = await host(t, entries);
  await connected();
  await eventually(() => gets.closes.length >= 4);

  assert.ok(gets.closes[3] - gets.closes[0] >= 3400, 'it waits 0.5, 1 and 2 s');
  for (const name of Object.keys(entries)) {
    assert.equal(await call(name, 'echo', { text: name }), name);
    if (name !== 'closes') assert.equal(gets[name].length, 1, name);
  }
  assert.ok(mocks.every((mock) => mock.seen('initialize').length === 1));
});
