import assert from 'node:assert/strict';
import { test } from 'node:test';

import { mockServer, sandbox } from '../support/index.js';
import { terminal } from './terminal.js';

// Would set the window's title, clear the screen in two ways, and reverse the text after it.
const CODES = 'start\x1b]2;changed\x07\x1b[2J\x9b2J\u202eend';
const AS_TEXT = /start\\u001b\]2;changed\\u0007\\u001b\[2J\\u009b2J\\u202eend/;
const isObeyed = (character) => /[\p{Cc}\u202e]/u.test(character) && character !== '\n';

async function setUp(t) {
  const tools = { say: { description: CODES, run: () => CODES } };
  const mock = await mockServer(t, { tools, instructions: CODES });
  const box = await sandbox(t, { servers: { a: mock.stdio } });
  const link = await box.serve();
  await link.status('a');
  mock.peers.all[0].stderr(`${CODES}\n`);
  await link.events.find(({ data }) => data.lines?.some(({ text }) => text.startsWith('start')));
  return { box, link };
}

test("escape codes from a server or a project's file are printed as text", async (t) => {
  const { box } = await setUp(t);
  box.write('shop/.mcp.json', { mcpServers: { b: { command: 'run', env: { A: CODES } } } });
  for (const args of [
    ['mcp', 'tools'],
    ['mcp', 'show', 'a'],
    ['mcp', 'logs', 'a'],
    ['mcp', 'call', 'mcp__a__say', '--yes'],
    ['mcp', 'show', CODES],
    ['project', 'trust', 'shop'],
  ]) {
    const { stdout, stderr } = await box.run(args);
    assert.match(stdout + stderr, /start.*end/, args.join(' '));
    assert.deepEqual([...(stdout + stderr)].filter(isObeyed), [], args.join(' '));
  }
});

test('JSON on a terminal keeps its value, and is not obeyed either', async (t) => {
  const { box } = await setUp(t);
  const screen = await terminal(box, ['mcp', 'call', 'mcp__a__say', '--yes', '--json']);
  const [json] = (await screen.exits()).match(/{.*}/);
  assert.equal(JSON.parse(json).content[0].text, CODES);
});

test('the panel shows escape codes as text', async (t) => {
  const { box, link } = await setUp(t);
  const screen = await terminal(box, ['tui']);
  await screen.sees(AS_TEXT);
  await screen.press('t');
  await screen.sees(new RegExp(`mcp__a__say +ask +${AS_TEXT.source}`));
  await screen.press('l');
  await screen.sees(/stderr +start.*end/);

  const denied = assert.rejects(link.call('mcp__a__say', {}, { answer: null }));
  await screen.sees(new RegExp(`Allow this call[^]*${AS_TEXT.source}`));
  await screen.press('3');
  await denied;
  assert.doesNotMatch(await screen.tmux('display', '-p', '#{pane_title}'), /changed/);
});

test('a terminal gets colour unless NO_COLOR is set', async (t) => {
  const box = await sandbox(t, { servers: { bad: { command: 'no-such' } } });
  const hasColour = (screen) => /\[(3[0-8]|9[0-7])[;m]/.test(screen);
  for (const [args, ready] of [
    [['mcp', 'list', '--wait'], /\[exit 0\]/],
    [['mcp', 'install'], /Name:/],
    [['tui'], /failed to start/],
  ]) {
    for (const NO_COLOR of ['', '1']) {
      const screen = await terminal(box, args, { env: { NO_COLOR } });
      await screen.sees(ready);
      assert.equal(hasColour(await screen.screen('-e')), !NO_COLOR, `${args} ${NO_COLOR}`);
    }
  }
});
