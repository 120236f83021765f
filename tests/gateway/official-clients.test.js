// The official clients, through both routes, each with a server of either era behind the gateway.

import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';

import * as second from '@modelcontextprotocol/client';
import { StdioClientTransport as SecondStdio } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { LEGACY, MODERN, mockServer, paths, textOf } from '../support/index.js';
import { ROUTES, gateway } from './setup.js';

const TOOLS = ['mcp__new__echo', 'mcp__old__echo'];
const EXPECTED = { names: ['keyrack_status', ...TOOLS], texts: ['hello', 'hello'] };
const INFO = { name: 'official', version: '1.0.0' };

test('the official clients list and call', async (t) => {
  const [old, modern] = [await mockServer(t), await mockServer(t, { era: 'modern' })];
  const { box, link } = await gateway(t, { old: old.http, new: modern.http });
  const { url, token } = await link.send('AddClient', { name: 'sdk', settings: { http: true } });
  const transport = (route, Stdio, Http) =>
    route === 'bridge'
      ? new Stdio({ command: paths.keyrack, args: ['bridge'], env: box.env, cwd: box.home })
      : new Http(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } });

  for (const route of ROUTES) {
    await t.test(`TypeScript SDK 1 by ${route}`, async (t) => {
      const client = new Client(INFO);
      t.after(() => client.close());
      await client.connect(transport(route, StdioClientTransport, StreamableHTTPClientTransport));
      assert.deepEqual(await use(client), EXPECTED);
    });

    for (const [revision, mode] of [
      [LEGACY, 'legacy'],
      [MODERN, 'auto'],
    ]) {
      await t.test(`TypeScript SDK 2 on ${revision} by ${route}`, async (t) => {
        const client = new second.Client(INFO, { versionNegotiation: { mode } });
        t.after(() => client.close());
        await client.connect(transport(route, SecondStdio, second.StreamableHTTPClientTransport));
        assert.equal(client.getNegotiatedProtocolVersion(), revision);
        assert.deepEqual(await use(client), EXPECTED);
      });
    }
  }

  await t.test('Python, in both eras and by both routes', async () => {
    const script = join(import.meta.dirname, 'fixtures/client.py');
    const python = box.spawn(paths.python, [script, paths.keyrack, url, token, ...TOOLS]);
    const { code, stdout, stderr } = await python.finished();
    assert.equal(code, 0, stderr);
    const revisions = [LEGACY, LEGACY, MODERN, MODERN];
    assert.deepEqual(
      JSON.parse(stdout),
      revisions.map((revision) => ({ revision, ...EXPECTED })),
    );
  });
});

test('the first SDK takes a list with awkward schemas in it', async (t) => {
  const object = (properties) => ({ type: 'object', properties });
  const mock = await mockServer(t, {
    tools: {
      untyped: { inputSchema: {}, description: null },
      anything: { inputSchema: object({ value: true }) },
      dangling: { outputSchema: object({ value: { $ref: '#/$defs/missing' } }) },
      misspelt: { outputSchema: object({ value: { type: 'str' } }) },
      list: { outputSchema: { type: 'array' } },
    },
  });
  const { box } = await gateway(t, { odd: mock.http });
  const client = new Client(INFO);
  const bridge = { command: paths.keyrack, args: ['bridge', '--server', 'odd'], env: box.env };
  await client.connect(new StdioClientTransport({ ...bridge, cwd: box.home }));
  const { tools } = await client.listTools().finally(() => client.close());
  assert.deepEqual(tools.map(({ name }) => name).sort(), Object.keys(mock.tools).sort());
});

async function use(client) {
  const { tools } = await client.listTools();
  const call = (name) => client.callTool({ name, arguments: { text: 'hello' } });
  const results = await Promise.all(TOOLS.map(call));
  return { names: tools.map(({ name }) => name), texts: results.map(textOf) };
}
