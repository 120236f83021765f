// How a host starts, shares, makes way and stops.

import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { test } from 'node:test';

import {
  deferred,
  ended,
  eventually,
  isRunning,
  mockServer,
  numbered,
  sandbox,
  textOf,
} from '../support/index.js';

async function hostId(box) {
  const link = await box.link({ role: 'command' });
  const { process } = await link.send('DescribeHost');
  link.close();
  return process;
}

test('commands that start at once share one host, which keeps nothing of theirs', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: { a: mock.stdio } });
  box.write('somewhere/file', '');
  const starter = { cwd: 'somewhere', env: { STARTERS_SECRET: 'hush' } };

  await Promise.all([1, 2, 3, 4, 5].map(() => box.ok(['mcp', 'list', '--wait'], starter)));

  assert.equal(mock.peers.all.length, 1);
  const pid = await hostId(box);
  assert.equal(fs.readlinkSync(`/proc/${pid}/cwd`), box.home);
  assert.doesNotMatch(fs.readFileSync(`/proc/${pid}/environ`, 'utf8'), /STARTERS_SECRET/);
  const [, , , session] = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  assert.equal(Number(session), pid);
  assert.equal((await box.run(['serve'])).code, 1);
});

test('the data folder is made private, however long its path', async (t) => {
  const box = await sandbox(t);
  const data = box.path('long'.repeat(40));
  fs.mkdirSync(data, { mode: 0o755 });
  const env = { KEYRACK_HOME: data };
  const host = box.start(['serve'], { env });
  await host.prints(/^Serving/m);

  assert.equal((await box.json(['mcp', 'list'], { env })).length, 4);
  assert.equal(fs.statSync(data).mode & 0o777, 0o700);
  const [log] = fs.readdirSync(`${data}/logs`).filter((name) => name.startsWith('keyrack.'));
  assert.match(box.read(`${data}/logs/${log}`), /host started/);
});

test('a host started on demand exits once nobody is attached and no HTTP client exists', async (t) => {
  const mock = await mockServer(t);
  const settings = { preferences: { idleExit: 3600 } };
  const box = await sandbox(t, { servers: { a: mock.stdio }, settings });
  await box.ok(['mcp', 'list', '--wait']);
  const [link, pid] = [await box.link(), await hostId(box)];

  await link.send('SetPreferences', {
    preferences: { ...link.snapshot.preferences, idleExit: 0.01 },
  });
  await box.ok(['client', 'add', 'chat', '--http']);
  link.close();
  await box.ok(['mcp', 'list']);
  assert.equal(await hostId(box), pid);

  await box.ok(['client', 'remove', 'chat']);
  await ended(pid);
  assert.equal(isRunning(mock.peers.all[0].pid), false);
});

test('stop lets a call finish, then ends the servers', async (t) => {
  const release = deferred();
  const mock = await mockServer(t, { tools: { slow: () => release.promise } });
  const box = await sandbox(t, { servers: { a: mock.stdio } });
  const link = await box.serve();
  const reply = link.call('mcp__a__slow');
  await mock.received.find(({ method }) => method === 'tools/call');

  await link.send('StopHost');
  await eventually(() =>
    box.link().then(
      () => false,
      () => true,
    ),
  );
  release.resolve('finished');

  assert.equal(textOf(await reply), 'finished');
  assert.equal((await box.host.finished()).code, 0);
  assert.equal(isRunning(mock.peers.all[0].pid), false);
});

test('a host makes way for a newer program, and not for an older one', async (t) => {
  const box = await sandbox(t);
  await box.serve();

  const older = await box.link({ version: '0.0.9' });
  assert.deepEqual(await older.send('ListServers', { wait: false }), []);

  const newer = await box.link({ version: '0.10.0', role: 'command' });
  await newer.closed();
  assert.equal((await box.host.finished()).code, 0);
});

test('a killed host leaves nothing in the way of the next', async (t) => {
  const box = await sandbox(t, { servers: { a: { command: 'true', disabled: true } } });
  await box.serve();
  await box.host.kill();

  assert.equal((await box.json(['mcp', 'list']))[0].name, 'a');
});

test('a front end that stops reading holds up nobody, and catches up from a snapshot', async (t) => {
  const box = await sandbox(t);
  const reader = await box.serve();
  const stalled = await box.link();
  const shows =
    (round) =>
    ({ servers }) =>
      servers.length === 400 && servers.every(({ target }) => target === `round-${round}`);

  stalled.pause();
  for (const round of [1, 2, 3]) {
    box.writeServers(numbered('s', 400, { command: `round-${round}`, disabled: true }));
    await reader.until(shows(round));
  }
  stalled.resume();

  await stalled.until(shows(3));
  assert.ok(stalled.events.all.filter(({ type }) => type === 'snapshot').length > 1);
});

test("by the time that a host hangs up, its servers' logs are written", async (t) => {
  const box = await sandbox(t, { servers: { a: (await mockServer(t)).stdio } });
  const link = await box.serve();
  await link.status('a');

  await link.send('StopHost');
  await link.closed();

  const [file] = fs.readdirSync(box.path('.keyrack/logs/servers'));
  assert.match(box.read(`.keyrack/logs/servers/${file}`), /Connected to mock/);
});
