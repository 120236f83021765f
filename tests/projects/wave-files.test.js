// Files written for Wave work as they are. The programs and URLs that they name are stand-ins.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { mockServer, sandbox, textOf } from '../support/index.js';

async function project(t, mock, mcpServers) {
  const box = await sandbox(t);
  const standIn = `#!/bin/sh\nexec ${mock.stdio.command} ${mock.stdio.args.join(' ')} "$@"\n`;
  for (const file of ['bin/uvx', 'bin/npx', 'plugin/bin/mcp-server']) box.script(file, standIn);
  box.env.PATH = `${box.path('bin')}:${box.env.PATH}`;
  box.write('shop/.mcp.json', { mcpServers });
  await box.ok(['project', 'trust', '--yes'], { cwd: 'shop' });
  return box;
}

test('local servers, with and without a type', async (t) => {
  const mock = await mockServer(t, {
    tools: {
      query: (_, { peer }) =>
        [...peer.args, peer.env.GITHUB_PERSONAL_ACCESS_TOKEN].join(' ').trim(),
    },
  });
  const box = await project(t, mock, {
    sqlite: {
      command: 'uvx',
      args: ['mcp-server-sqlite', '--db-path', '/path/to/your/database.db'],
    },
    typed: {
      type: 'stdio',
      command: 'uvx',
      args: ['mcp-server-sqlite', '--db-path', '/path/to/db'],
    },
    github: {
      command: 'npx',
      args: ['-y', '@modelcontextprotocol/server-github'],
      env: { GITHUB_PERSONAL_ACCESS_TOKEN: 'your-token-here' },
    },
  });
  const query = async (server) =>
    textOf(await box.json(['mcp', 'call', `mcp__${server}__query`, '--yes'], { cwd: 'shop' }));

  assert.equal(await query('sqlite'), 'mcp-server-sqlite --db-path /path/to/your/database.db');
  assert.equal(await query('typed'), 'mcp-server-sqlite --db-path /path/to/db');
  assert.equal(await query('github'), '-y @modelcontextprotocol/server-github your-token-here');
});

test('remote servers, where a URL with no type means http', async (t) => {
  const mock = await mockServer(t, { tools: { key: (_, { headers }) => headers.authorization } });
  const box = await project(t, mock, {
    'remote-api': {
      type: 'http',
      url: mock.http.url,
      headers: { Authorization: 'Bearer your-token' },
    },
    'legacy-server': { type: 'sse', url: mock.sse.url },
    untyped: { url: mock.http.url },
    'untyped-sse': { url: mock.sse.url },
  });

  const servers = await box.json(['mcp', 'list', '--wait'], { cwd: 'shop' });
  assert.deepEqual(
    servers.map(({ name, transport, status }) => `${name} ${transport} ${status}`),
    [
      'legacy-server sse connected',
      'remote-api http connected',
      'untyped http connected',
      'untyped-sse http failed',
    ],
  );
  const result = await box.json(['mcp', 'call', 'mcp__remote-api__key', '--yes'], { cwd: 'shop' });
  assert.equal(textOf(result), 'Bearer your-token');
});

test('a tool needs permission, and Allow always is stored under permissions', async (t) => {
  const mock = await mockServer(t, { tools: { query: () => 'rows' } });
  const box = await project(t, mock, { sqlite: { command: 'uvx' } });
  const window = await box.link({ role: 'window' });
  const agent = await box.bridge({ cwd: 'shop' });

  const reply = agent.call('mcp__sqlite__query');
  const { id } = await window.until(({ approvals }) => approvals[0]);
  assert.deepEqual(mock.calls, []);
  await window.send('AnswerApproval', { id, answer: 'always' });

  assert.equal(textOf(await reply), 'rows');
  const { permissions } = box.readJson('.keyrack/settings.json').projects[box.path('shop')];
  assert.deepEqual(permissions.allow, ['mcp__sqlite__query']);
  assert.match(textOf(await agent.call('keyrack_status')), /sqlite.*connected/is);
});

test("a plugin's root is substituted, and set in its server's environment", async (t) => {
  const mock = await mockServer(t);
  const box = await project(t, mock, {});
  box.write('plugin/.wave-plugin/plugin.json', { name: 'my-plugin', version: '1.0.0' });
  box.write('plugin/.mcp.json', {
    mcpServers: {
      'my-plugin-server': {
        command: '${WAVE_PLUGIN_ROOT}/bin/mcp-server',
        args: ['--config', '${WAVE_PLUGIN_ROOT}/config/server.json'],
      },
    },
  });

  await box.ok(['plugin', 'add', 'plugin', '--yes']);

  const { args, env } = await mock.peers.find(Boolean);
  assert.deepEqual(args, ['--config', box.path('plugin/config/server.json')]);
  assert.equal(env.WAVE_PLUGIN_ROOT, box.path('plugin'));
});
