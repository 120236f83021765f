// Commands as people type them into a shell, with stand-ins for `npx` and the URL.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { mockServer, sandbox } from '../support/index.js';

async function setUp(t) {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: null });
  const { command, args } = mock.stdio;
  box.script('bin/npx', `#!/bin/sh\nexec "${command}" ${args.join(' ')} "$@"\n`);
  box.env.PATH = `${box.path('bin')}:${box.env.PATH}`;
  await box.serve();
  const shell = async (line) => {
    const { code, stdout, stderr } = await box.spawn('sh', ['-c', line]).finished();
    assert.equal(code, 0, stderr);
    return stdout;
  };
  const server = async (name) =>
    (await box.json(['mcp', 'list', '--wait'])).find((it) => it.name === name);
  return { mock, box, shell, server };
}

test('a stdio server is installed, listed and uninstalled', async (t) => {
  const { mock, box, shell, server } = await setUp(t);
  const file = box.path('.keyrack/mcp.json');

  assert.equal(
    await shell('keyrack mcp install my-server stdio npx -y @modelcontextprotocol/server-github'),
    `Installed MCP server my-server in ${file}\n`,
  );
  assert.equal((await server('my-server')).status, 'connected');
  assert.deepEqual(mock.peers.all[0].args, ['-y', '@modelcontextprotocol/server-github']);
  assert.match(
    await shell('keyrack mcp list'),
    /^my-server +stdio +connected +1 +npx -y @modelcontextprotocol\/server-github$/m,
  );

  assert.equal(
    await shell('keyrack mcp uninstall my-server'),
    `Uninstalled MCP server my-server from ${file}\n`,
  );
  assert.equal(await server('my-server'), undefined);
});

test('an HTTP server is installed', async (t) => {
  const { mock, shell, server } = await setUp(t);
  await shell(`keyrack mcp install my-http http ${mock.http.url}`);
  const { transport, status, tools } = await server('my-http');
  assert.deepEqual([transport, status, tools], ['http', 'connected', 1]);
});

test('a variable reaches the server, and stays out of the file and the output', async (t) => {
  const { mock, box, shell, server } = await setUp(t);
  await shell(`keyrack mcp install github stdio \\
    --env GITHUB_TOKEN=ghp_xxx \\
    -- npx -y @modelcontextprotocol/server-github`);

  assert.equal((await server('github')).status, 'connected');
  assert.equal(mock.peers.all[0].env.GITHUB_TOKEN, 'ghp_xxx');
  const shown = await shell('keyrack mcp show github; keyrack mcp show github --json');
  assert.match(shown, /^Environment +GITHUB_TOKEN$/m);
  assert.doesNotMatch(shown + box.read('.keyrack/mcp.json'), /ghp_xxx/);
});

test('the four pre-configured servers are there, and run only once switched on', async (t) => {
  const { mock, box, server } = await setUp(t);
  assert.deepEqual(
    (await box.json(['mcp', 'list', '--wait'])).map(({ name, status }) => `${name} ${status}`),
    ['cloudflare off', 'playwright off', 'web-reader off', 'zai-mcp-server off'],
  );
  assert.equal(mock.peers.all.length, 0);

  assert.equal(await box.ok(['mcp', 'enable', 'playwright']), 'Switched on playwright\n');
  assert.equal((await server('playwright')).status, 'connected');
  assert.deepEqual(mock.peers.all[0].args, ['-y', '@playwright/mcp']);
});

test('a pre-configured server that needs a key is given one first', async (t) => {
  const { mock, box, server } = await setUp(t);
  const keyless = await box.run(['mcp', 'enable', 'zai-mcp-server']);
  assert.equal(keyless.code, 1);
  assert.match(keyless.stderr, /keyrack mcp set-key zai-mcp-server/);
  assert.equal((await box.run(['mcp', 'set-key', 'zai-mcp-server'], { input: '\n' })).code, 2);

  await box.ok(['mcp', 'set-key', 'zai-mcp-server'], { input: '\ufeffmy-key\r\n' });
  await box.ok(['mcp', 'enable', 'zai-mcp-server']);
  assert.equal((await server('zai-mcp-server')).status, 'connected');
  assert.equal(mock.peers.all[0].env.Z_AI_API_KEY, 'my-key');
});
