// Import, Clients, Projects & Plugins and General, in the real window.

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';

import { httpClient, mockServer } from '../support/index.js';
import { desktop } from './support/desktop.js';
import { KEYS } from './support/webdriver.js';

test('a person with a client, a project and a plugin', async (t) => {
  const mock = await mockServer(t, { tools: { read: () => '', write: () => '' } });
  const app = await desktop(t);
  const { box } = app;
  box.write('.cursor/mcp.json', {
    mcpServers: { notes: mock.http, wiki: mock.sse, unwanted: mock.ws, empty: {} },
  });
  const cursorBefore = box.read('.cursor/mcp.json');
  const page = await app.open();
  const link = await box.link();

  await t.test('imports the servers that are ticked', async () => {
    await page.click('Import');
    await page.sees('dialog', 'notes', 'Cursor', '1 skipped');
    await page.click('unwanted');
    await page.audit('import');
    await page.click('Import 2 servers');
    await page.sees('.row', 'notes', 'Connected');
    await page.sees('.row', 'wiki', 'Connected');
    assert.equal((await page.texts('.row')).length, 2);
  });

  await t.test('connects a client after seeing the change, and disconnects it', async () => {
    await page.click('Connect your clients');
    await page.click('Connect', 'Cursor');
    await page.sees('dialog pre.good', 'keyrack');
    await page.audit('connect-client');
    assert.equal(box.read('.cursor/mcp.json'), cursorBefore);
    await page.click('Connect');
    await page.gone('dialog');
    assert.ok(box.readJson('.cursor/mcp.json').mcpServers.keyrack);
    await page.sees('.row', 'Cursor', 'Not connected yet');

    await page.click('Cursor');
    await page.click('Disconnect');
    await page.sees('dialog pre.bad', 'keyrack');
    await page.click('Disconnect');
    await page.gone('dialog');
    assert.equal(box.read('.cursor/mcp.json'), cursorBefore);
  });

  await t.test('adds an HTTP client, and chooses what it sees', async () => {
    await page.click('Add client');
    await page.fill('Name', 'agent');
    await page.choose('Connects by', 'HTTP on this computer, with a token');
    await page.audit('add-client');
    await page.click('Add');
    const token = await page.value('Token');
    const client = await httpClient({ url: await page.value('URL'), token });
    await page.click('Copy as JSON');
    await page.sees('dialog', 'Copied');
    await page.audit('client-token');
    await page.click('Done');

    await page.sees('.row', 'agent', 'Connected');
    await page.click('agent');
    await page.click('wiki');
    await page.click('2 tools', 'notes');
    await page.click('write');
    await link.until(({ clients }) => clients.some(({ settings }) => settings.hiddenTools.length));
    await page.audit('clients');
    assert.deepEqual((await client.toolNames()).sort(), ['keyrack_status', 'mcp__notes__read']);
    client.close();
  });

  await t.test('trusts a project and a plugin after seeing what they would run', async () => {
    box.write('shop/.mcp.json', {
      mcpServers: { orders: { ...mock.stdio, env: { DB: '${SHOP_DB:-shop.db}' } } },
    });
    box.write('helper/.mcp.json', { mcpServers: { helper: mock.stdio } });
    await page.click('Projects & Plugins');
    await page.click('Add project');
    await page.fill('Folder', box.path('shop'));
    await page.click('Review');
    await page.sees('dialog', 'Trust project shop?', mock.stdio.command, 'SHOP_DB');
    await page.audit('trust');
    assert.ok(!mock.peers.all.some(({ pid }) => pid));
    await page.click('Trust');
    await page.sees('.row', 'shop', 'orders', 'Trusted');

    await page.click('Add plugin');
    await page.fill('Folder', box.path('helper'));
    await page.press(KEYS.enter);
    await page.click('Trust');
    await page.sees('.row', 'helper', 'Trusted');
    await page.click('Stop trusting');
    await page.sees('.row', 'shop', 'Needs review');
    await page.audit('projects');
  });

  await t.test('changes preferences, starts at login and runs the checks', async () => {
    await page.click('General');
    await page.fill('Days of activity to keep', `7${KEYS.enter}`);
    await link.until(({ preferences }) => preferences.activityDays === 7);
    await page.click('Start at login');
    await page.sees('[aria-label="Start at login"][aria-checked=true]');
    const [entry] = readdirSync(box.path('.config/autostart'));
    assert.match(box.read(`.config/autostart/${entry}`), /keyrack-desktop"? --hidden/);
    await page.click('Run checks');
    await page.sees('[aria-label=Checks]', 'Fine');
    await page.audit('general');
  });
});
