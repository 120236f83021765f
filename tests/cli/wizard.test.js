import assert from 'node:assert/strict';
import { test } from 'node:test';

import { mockServer, sandbox } from '../support/index.js';
import { terminal } from './terminal.js';

test('the wizard installs a stdio server with a secret that never shows', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t);
  const screen = await terminal(box, ['mcp', 'install']);

  await screen.answer(/\? Name:/, 'notes');
  await screen.answer(/> stdio/);
  await screen.answer(/\? Command:/, `node ${mock.stdio.args.join(' ')} "two words"`);
  await screen.answer(/\? Environment variable/, 'NOTES_TOKEN');
  await screen.answer(/\? Value of NOTES_TOKEN/, 'hunter2');
  await screen.answer(/\? Environment variable/, 'DEPTH=3');
  await screen.answer(/DEPTH=3\s+\? Environment variable/);
  await screen.answer(/Environment +NOTES_TOKEN, DEPTH\s+\? Install it/);

  const last = await screen.exits();
  assert.match(last, /Installed MCP server notes[^]*notes is connected, with 1 tool/);
  assert.doesNotMatch(last + box.read('.keyrack/mcp.json'), /hunter2/);
  const [{ args, env }] = mock.peers.all;
  assert.deepEqual([args, env.NOTES_TOKEN, env.DEPTH], [['two words'], 'hunter2', '3']);
});

test('the wizard asks again after a wrong answer, and installs a remote server', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: { web: { command: 'other', disabled: true } } });
  const screen = await terminal(box, ['mcp', 'install']);

  await screen.answer(/\? Name:/);
  await screen.answer(/error: .*name[^]*\? Name:/, 'web');
  await screen.answer(/error: .*web[^]*\? Name: web/, '2');
  await screen.sees(/> stdio/);
  await screen.press('Down', 'Enter');
  await screen.answer(/\? URL:/, 'nonsense');
  await screen.sees(/Give a whole URL[^]*\? URL: nonsense/);
  await screen.press('-N', '8', 'BSpace');
  await screen.answer(/\? URL: *$/m, mock.http.url);
  await screen.answer(/\? Header name/, 'two words: x');
  await screen.answer(/not a header name[^]*\? Header name/, 'X-Team');
  await screen.answer(/\? Value of X-Team/, 'blue');
  await screen.answer(/Value of X-Team[^]*\? Header name/);
  await screen.answer(/\? Install it/);

  assert.match(await screen.exits(), /web2 is connected/);
  assert.equal(mock.received.all.at(-1).headers['x-team'], 'blue');
});

test('saying no, or Ctrl-C, installs nothing', async (t) => {
  const box = await sandbox(t);
  const before = box.read('.keyrack/mcp.json');
  for (const keys of [['n', 'Enter'], ['C-c']]) {
    const screen = await terminal(box, ['mcp', 'install']);
    await screen.answer(/\? Name:/, 'a');
    await screen.answer(/> stdio/);
    await screen.answer(/\? Command:/, 'true');
    await screen.answer(/\? Environment variable/);
    await screen.sees(/\? Install it/);
    await screen.press(...keys);
    assert.match(await screen.exits(1), /Cancelled/);
  }
  assert.equal(box.read('.keyrack/mcp.json'), before);
});
