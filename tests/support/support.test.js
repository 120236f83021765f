// Other tests trust the mock and the raw client, so both are checked against the official SDKs.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as sdk2 from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { WebSocketClientTransport } from '@modelcontextprotocol/sdk/client/websocket.js';
import { WebSocket } from 'ws';

import {
  MODERN,
  httpClient,
  mockServer,
  raw,
  sandbox,
  servers,
  stdioClient,
  textOf,
} from './index.js';

globalThis.WebSocket ??= WebSocket;

const INFO = { name: 'sdk', version: '1.0.0' };
const ECHO = { name: 'echo', arguments: { text: 'hello' } };
const transports = {
  stdio: (entry) => new StdioClientTransport(entry),
  http: ({ url }) => new StreamableHTTPClientTransport(new URL(url)),
  sse: ({ url }) => new SSEClientTransport(new URL(url)),
  ws: ({ url }) => new WebSocketClientTransport(new URL(url)),
};

for (const [kind, transport] of Object.entries(transports)) {
  test(`SDK 1 calls the legacy mock over ${kind}`, async (t) => {
    const mock = await mockServer(t);
    const client = new Client(INFO);
    t.after(() => client.close());
    await client.connect(transport(mock[kind]));
    assert.equal(textOf(await client.callTool(ECHO)), 'hello');
    assert.deepEqual(mock.calls, [ECHO]);
  });
}

test('SDK 2 lists and calls the modern mock', async (t) => {
  const mock = await mockServer(t, { era: 'modern' });
  const client = new sdk2.Client(INFO, { versionNegotiation: { mode: { pin: MODERN } } });
  t.after(() => client.close());
  await client.connect(new sdk2.StreamableHTTPClientTransport(new URL(mock.http.url)));
  assert.equal((await client.listTools()).tools[0].name, 'echo');
  assert.equal(textOf(await client.callTool(ECHO)), 'hello');
});

test('the raw client calls a server on the SDK', async (t) => {
  const box = await sandbox(t);
  const { command, args } = servers.everything;
  const client = await stdioClient(box.spawn(command, args, { keepStdout: false }));
  assert.equal(textOf(await client.call('echo', { message: 'hello' })), 'Echo: hello');
});

for (const era of ['legacy', 'modern']) {
  test(`progress and a raw result reach the raw client in the ${era} era`, async (t) => {
    const json = '{"content":[],"big":123456789012345678901234567890}';
    const count = (_, call) => {
      call.progress(1);
      return raw(json);
    };
    const client = await httpClient((await mockServer(t, { era, tools: { count } })).http, { era });
    const reply = await client.begin('tools/call', { name: 'count' }).reply;
    assert.ok(reply.text.includes(json));
    assert.equal((await client.notified('notifications/progress')).params.progress, 1);
  });
}
