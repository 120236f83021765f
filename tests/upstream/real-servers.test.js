// Servers that others wrote, or that run on the official SDKs.

import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { test } from 'node:test';

import { toNodeHandler } from '@modelcontextprotocol/node';
import { McpServer as LegacyServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { WebSocketServer } from 'ws';
import { z } from 'zod';

import { LEGACY, MODERN, freePort, listen, mockServer, raw, servers } from '../support/index.js';
import { TRANSPORTS, everyTransport, host, protocolOf, text } from './helpers.js';

test('server-everything is listed and called over stdio, HTTP and SSE', async (t) => {
  const ports = { streamableHttp: await freePort(), sse: await freePort() };
  const entries = {
    stdio: servers.everything,
    http: { url: `http://127.0.0.1:${ports.streamableHttp}/mcp` },
    sse: { type: 'sse', url: `http://127.0.0.1:${ports.sse}/sse` },
  };
  const prepare = (box) =>
    Promise.all(
      Object.entries(ports).map(([mode, port]) => {
        const { command, args } = servers.everything;
        return box.spawn(command, [...args, mode], { env: { PORT: port } }).prints(/on port/);
      }),
    );
  const { link, call, connected } = await host(t, entries, { prepare });
  await connected();

  for (const server of Object.keys(entries)) {
    assert.equal(await call(server, 'echo', { message: 'héllo' }), 'Echo: héllo');
    assert.match(await call(server, 'get-sum', { a: 2, b: 3 }), /is 5/);
    const { about, resources, prompts } = await link.send('ShowServer', { server });
    assert.equal(about.protocol, LEGACY);
    assert.ok(prompts.some(({ name }) => name === 'simple-prompt'));
    assert.ok(resources.some(({ uriTemplate }) => uriTemplate));
    const { uri } = resources.find((resource) => resource.uri);
    const read = JSON.parse(await link.send('ReadResource', { server, uri }));
    assert.equal(read.contents[0].uri, uri);
  }
});

test('a server on SDK 2 that speaks only 2026-07-28 is called, with its header marks', async (t) => {
  const build = () => {
    const server = new McpServer({ name: 'modern', version: '2.0.0' });
    const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
    server.registerTool('where', { inputSchema }, ({ region }) => text(`in ${region}`));
    return server;
  };
  const handler = createMcpHandler(build, { legacy: 'reject' });
  t.after(() => handler.close());
  const { origin } = await listen(t, toNodeHandler(handler));
  const { link, call, connected } = await host(t, { modern: { url: `${origin}/mcp` } });
  await connected();

  assert.equal(await protocolOf(link, 'modern'), MODERN);
  assert.equal(await call('modern', 'where', { region: 'Zürich' }), 'in Zürich');
});

test('a Python server from PyPI is called', async (t) => {
  const { call, connected } = await host(t, { time: servers.time });
  await connected();
  const args = { source_timezone: 'UTC', time: '12:00', target_timezone: 'Asia/Tokyo' };
  assert.match(JSON.parse(await call('time', 'convert_time', args)).target.datetime, /T21:00/);
});

test('a server on SDK 1 is called over a WebSocket', async (t) => {
  const { server: web, port } = await listen(t, createServer());
  new WebSocketServer({ server: web }).on('connection', (socket) => {
    const server = new LegacyServer({ name: 'socket', version: '1.0.0' });
    const inputSchema = { word: z.string() };
    server.registerTool('shout', { inputSchema }, ({ word }) => text(word.toUpperCase()));
    const transport = {
      start: async () => socket.on('message', (data) => transport.onmessage(JSON.parse(data))),
      send: async (message) => socket.send(JSON.stringify(message)),
      close: async () => socket.close(),
    };
    server.connect(transport);
  });
  const { call, connected } = await host(t, { ws: { type: 'ws', url: `ws://127.0.0.1:${port}` } });
  await connected();
  assert.equal(await call('ws', 'shout', { word: 'quiet' }), 'QUIET');
});

test('an unknown field and a 30-digit integer survive `mcp call` on every transport', async (t) => {
  const args = '{"n":123456789012345678901234567890,"f":1.10}';
  const result = `{"content":[{"type":"hologram"}],"unknown":{"a":[1e400]},"structuredContent":${args}}`;
  const mock = await mockServer(t, { tools: { exact: () => raw(result) } });
  const { box, connected } = await host(t, everyTransport(mock));
  await connected();

  for (const name of TRANSPORTS) {
    const printed = await box.ok(['mcp', 'call', `mcp__${name}__exact`, '--args', args, '--json']);
    assert.equal(printed.trim(), result);
    assert.ok(
      mock.received.all.findLast(({ method }) => method === 'tools/call').text.includes(args),
    );
  }
});
