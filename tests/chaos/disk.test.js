// A damaged database, a full disk and a data folder that cannot be written.

import assert from 'node:assert/strict';
import { chmodSync, readFileSync, readdirSync } from 'node:fs';
import { test } from 'node:test';

import { mockServer, sandbox, textOf } from '../support/index.js';
import { serveBehind } from './confined.js';

const DATABASE = '.keyrack/state.db';
const PAGE = 4096;
const USER_VERSION_AT = 60;
// Root may write anywhere, unless it gives that up.
const AS_A_USER = process.getuid() === 0 ? 'setpriv --bounding-set=-dac_override' : '';

const works = async (link) =>
  assert.equal(textOf(await link.call('mcp__a__echo', { text: 'hi' })), 'hi');
const rows = (link) => link.send('ListActivity', { filter: {}, limit: 10 });

/** A data folder in which one call has been recorded, and no host runs. */
async function used(t) {
  const box = await sandbox(t, { servers: { a: (await mockServer(t)).http } });
  await works(await box.serve());
  await box.stopHost();
  return box;
}

/** Calls go on, changes fail with the file's name, and no file is harmed. */
async function checkUnwritable(box, link) {
  const files = () => ['mcp.json', 'settings.json'].map((name) => box.read(`.keyrack/${name}`));
  const before = files();
  await works(link);
  await link.problem(/Cannot write .*state\.db/);
  const rule = { rule: 'mcp__a__*', decision: 'deny' };
  await assert.rejects(link.send('SetRule', rule), /Cannot write .*settings\.json/);
  await assert.rejects(link.send('SwitchServer', { server: 'a', on: false }), /mcp\.json/);
  await link.call('mcp__a__echo', {}, { answer: 'always' });
  assert.deepEqual(files(), before);
  assert.deepEqual(
    readdirSync(box.data).filter((name) => /^\.keyrack-|damaged/.test(name)),
    [],
  );
}

async function checkRecovered(link) {
  await works(link);
  await link.until(({ problems }) => problems.length === 0);
  assert.ok((await rows(link)).length >= 2);
}

const DAMAGE = {
  'is not a database': () => Buffer.from('not a database '.repeat(1000)),
  'is cut short': (bytes) => bytes.subarray(0, PAGE + 100),
  'has damaged tables': (bytes) => bytes.fill(0xab, PAGE),
  'has a damaged schema': (bytes) => bytes.fill('x', PAGE - 300, PAGE),
};

for (const [state, damage] of Object.entries(DAMAGE)) {
  test(`a state.db that ${state} is set aside and rebuilt`, async (t) => {
    const box = await used(t);
    const damaged = damage(readFileSync(box.path(DATABASE)));
    box.write(DATABASE, damaged);

    const link = await box.serve();
    await works(link);
    assert.equal((await rows(link)).length, 1);
    await link.problem(/was damaged/);
    assert.deepEqual(readFileSync(box.path(`${DATABASE}.damaged`)), damaged);
  });
}

test("a newer Keyrack's state.db is left as it is", async (t) => {
  const box = await used(t);
  const newer = readFileSync(box.path(DATABASE));
  newer.writeUInt32BE(99, USER_VERSION_AT);
  box.write(DATABASE, newer);

  const link = await box.serve();
  await works(link);
  await link.problem(/newer Keyrack/);
  await box.stopHost();
  assert.deepEqual(readFileSync(box.path(DATABASE)), newer);
});

test('a full disk stops no call and damages nothing', async (t) => {
  const box = await used(t);
  const link = await serveBehind(box, 'prlimit --fsize=0:unlimited');
  await checkUnwritable(box, link);
  await box.spawn('prlimit', ['--fsize=unlimited', `--pid=${box.host.pid}`]).finished();
  await checkRecovered(link);
});

test('a data folder that cannot be written stops no call and damages nothing', async (t) => {
  const box = await used(t);
  chmodSync(box.path(DATABASE), 0o400);
  const link = await serveBehind(box, AS_A_USER);
  await link.status('a');
  chmodSync(box.data, 0o500);
  try {
    await checkUnwritable(box, link);
  } finally {
    chmodSync(box.data, 0o700);
  }
  for (const name of readdirSync(box.data).filter((name) => name.startsWith('state.db'))) {
    chmodSync(box.path('.keyrack', name), 0o600);
  }
  await checkRecovered(link);
});
