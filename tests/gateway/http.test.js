// Who the HTTP route lets in, and what becomes of its port and its sessions.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { test } from 'node:test';

import {
  LEGACY,
  META,
  MODERN,
  frame,
  httpClient,
  listen,
  mockServer,
  readBody,
  textOf,
} from '../support/index.js';
import { clientView, gateway } from './setup.js';

const INITIALIZE = { method: 'initialize', params: { protocolVersion: LEGACY, capabilities: {} } };
const HTTP = { http: true };

async function send({ url, token }, message, headers = {}, method = 'POST') {
  const authorization = token ? { authorization: `Bearer ${token}` } : {};
  const request = httpRequest(url, { method, headers: { ...authorization, ...headers } });
  request.end(message && frame({ id: 1, ...message }));
  const [response] = await once(request, 'response');
  const session = response.headers['mcp-session-id'];
  return { status: response.statusCode, session, body: await readBody(response) };
}

const ping = async (access, session) =>
  (await send(access, { method: 'ping' }, { 'mcp-session-id': session })).status;

test('only a live token from this machine is served, and only MCP', async (t) => {
  const { box, link } = await gateway(t, {});
  const url = `http://127.0.0.1:${box.httpPort}/mcp`;
  await assert.rejects(send({ url }, INITIALIZE), { code: 'ECONNREFUSED' });
  const access = await link.send('AddClient', { name: 'one', settings: HTTP });
  const other = await link.send('AddClient', { name: 'other', settings: HTTP });
  assert.equal(access.url, url);
  await assert.rejects(link.send('AddClient', { name: 'one', settings: HTTP }), /already/);

  const { session } = await send(access, INITIALIZE, { origin: 'http://localhost:3000' });
  for (const method of ['POST', 'GET', 'DELETE']) {
    const status = async (who, headers) => {
      const all = { 'mcp-session-id': session, ...headers };
      return (await send(who, method === 'POST' ? { method: 'ping' } : undefined, all, method))
        .status;
    };
    assert.equal(await status({ url }), 401);
    assert.equal(await status({ url, token: 'keyrack_wrong' }), 401);
    assert.equal(await status(other), 404);
    for (const origin of ['https://example.com', 'http://localhost.example.com', 'null']) {
      assert.equal(await status(access, { origin }), 403);
    }
    assert.equal(await status(access, { host: `example.com:${box.httpPort}` }), 403);
  }
  for (const client of [await httpClient(access), await box.bridge()]) {
    for (const command of ['AddServer', 'AnswerApproval', 'StopHost']) {
      await assert.rejects(client.request(command), { code: -32601 });
    }
    t.after(() => client.close());
  }

  await link.send('RemoveClient', { name: 'one' });
  assert.equal(await ping(access, session), 401);
  const renewed = await link.send('AddClient', { name: 'one', settings: HTTP });
  assert.equal(await ping(access, session), 401);
  assert.equal(await ping(renewed, session), 404);

  await box.host.stop();
  for (const [name, text] of box.dataFiles()) assert.ok(!text.includes(other.token), name);
});

test('no secret of a failing server reaches a client', async (t) => {
  const MARKER = 'sk-marker-4f9a2c71d8e03b56';
  const mock = await mockServer(t, { tools: { crash: {} } });
  const echoing = await listen(t, (request, response) =>
    response.writeHead(500).end(`${request.url} ${request.headers['x-api-key']}`),
  );
  const script = 'console.error(process.env.API_KEY, process.argv); process.exit(1)';
  const servers = {
    process: {
      command: process.execPath,
      args: ['-e', script, '--', '--token', `${MARKER}-argument`],
      env: { API_KEY: `${MARKER}-variable` },
    },
    echoing: { url: `${echoing.origin}/mcp?key=${MARKER}-query`, headers: { 'X-Api-Key': MARKER } },
    gone: { url: `${mock.http.url}?token=${MARKER}` },
  };
  const { connect } = await gateway(t, servers);
  const client = await connect('http');
  mock.web.stop();
  for (const server of Object.keys(servers)) {
    assert.equal((await client.call(`mcp__${server}__crash`)).isError, true);
  }
  assert.match(textOf(await client.call('keyrack_status')), /echoing/);
  await client.tools();
  for (const { text } of client.received.all) assert.ok(!text.includes('marker'), text);
});

test('a taken port is reported, kept, and used once it is free', async (t) => {
  const squatter = await listen(t, (_, response) => response.end());
  const { link } = await gateway(t, {}, { preferences: { httpPort: squatter.port } });
  const access = await link.send('AddClient', { name: 'one', settings: HTTP });
  assert.equal(access.url, `${squatter.origin}/mcp`);
  await link.problem(new RegExp(`port ${squatter.port}`));
  await clientView(link, 'one', ({ notice }) => /cannot listen/.test(notice));
  squatter.stop();
  await link.until(({ problems }) => problems.length === 0);
  assert.equal((await send(access, INITIALIZE)).status, 200);
});

test("a modern request's headers must agree with its body", async (t) => {
  const inputSchema = {
    type: 'object',
    properties: { region: { type: 'string', 'x-mcp-header': 'Region' } },
  };
  const mock = await mockServer(t, { era: 'modern', tools: { deploy: { inputSchema } } });
  const { link } = await gateway(t, { s: mock.http });
  const access = await link.send('AddClient', { name: 'one', settings: HTTP });
  const _meta = { [`${META}protocolVersion`]: MODERN, [`${META}clientCapabilities`]: {} };
  const params = { name: 'mcp__s__deploy', arguments: { region: 'é' }, _meta };
  const right = {
    'mcp-protocol-version': MODERN,
    'mcp-method': 'tools/call',
    'mcp-name': params.name,
    'mcp-param-region': '=?base64?w6k=?=',
  };
  const call = (headers) => send(access, { method: 'tools/call', params }, headers);
  for (const [name] of Object.entries(right)) {
    const without = Object.fromEntries(Object.entries(right).filter(([key]) => key !== name));
    for (const wrong of [without, { ...right, [name]: 'other' }]) {
      const { status, body } = await call(wrong);
      assert.deepEqual([status, JSON.parse(body).error.code], [400, -32020], name);
    }
  }
  assert.equal(mock.calls.length, 0);
  assert.match((await call(right)).body, /"text":"deploy"/);
});

test('abandoned sessions expire, and one with a stream open does not', async (t) => {
  const { link } = await gateway(t, {}, { preferences: { sessionTimeout: 2 } });
  const access = await link.send('AddClient', { name: 'many', settings: HTTP });
  const listening = await httpClient(access);
  t.after(() => listening.close());
  let last;
  for (let count = 0; count < 500; count++) last = (await send(access, INITIALIZE)).session;
  await link.events.find(({ type, data }) => type === 'clients' && data[0]?.sessions > 1);
  await clientView(link, 'many', ({ sessions }) => sessions === 1);
  assert.equal(await ping(access, last), 404);
  assert.equal(await ping(access, listening.session), 200);
  const counts = link.events.all
    .filter(({ type }) => type === 'clients')
    .flatMap(({ data }) => data);
  assert.ok(counts.every(({ sessions }) => sessions <= 256));
});
