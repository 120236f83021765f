// A long run for scripts/soak: many token rotations under load, then many kills of the host.

import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { HOME, WORK } from '../fixtures/oauth/index.js';
import { sendJson } from '../fixtures/oauth/protected-server.js';
import { textOf } from '../support/index.js';
import { signedIn } from './person.js';

const { SOAK_ROTATIONS = 1000, SOAK_KILLS = 100 } = process.env;
const OWNERS = { cf: WORK, cf2: WORK, home: HOME };
const names = Object.keys(OWNERS);

async function twoAccounts(t, options) {
  const world = await signedIn(t, { names, ...options });
  await world.person.signIn('home', { mode: 'reset', account: HOME });
  return world;
}

test('rotations under eight clients, cancelled calls and outages sign nobody out', async (t) => {
  const { provider, box, person } = await twoAccounts(t, { preferences: { retryLongest: 0.2 } });
  const clients = await Promise.all(
    Array.from({ length: 8 }, (_, index) => {
      const era = index % 2 ? 'modern' : 'legacy';
      return index < 6 ? box.bridge({ era }) : box.httpClient({ era, name: `http${index}` });
    }),
  );
  const count = { rotations: 0, answered: 0, cancelled: 0, refused: 0, outages: 0 };
  let awayUntil = 0;
  provider.intercept = (_, response) =>
    Date.now() < awayUntil && (randomInt(2) ? response.writeHead(503).end() : response.destroy());
  provider.sendTokens = async (response, tokens) => {
    count.rotations += 1;
    await sleep(randomInt(10));
    sendJson(response, tokens);
  };

  async function callOnce(client, name, cancels) {
    const call = client.begin('tools/call', { name: `mcp__${name}__whoami` });
    if (cancels) {
      call.reply.catch(() => {});
      await sleep(randomInt(10));
      await call.cancel();
      return (count.cancelled += 1);
    }
    const { result, error } = await call.reply;
    const text = error?.message ?? textOf(result);
    if (!error && !result.isError) assert.equal(text, OWNERS[name]);
    else assert.match(text, /Cannot renew/, 'only an outage may fail a call');
    count[text === OWNERS[name] ? 'answered' : 'refused'] += 1;
  }

  while (count.rotations < SOAK_ROTATIONS) {
    provider.expireTokens();
    if (randomInt(25) === 0) {
      count.outages += 1;
      awayUntil = Date.now() + randomInt(600);
    }
    await Promise.all(clients.map((it) => callOnce(it, names[randomInt(3)], randomInt(5) === 0)));
    // Lets a cancelled call's refresh end, or the next round would expire a token on its way.
    await Promise.all(['cf', 'home'].map((name) => callOnce(clients[0], name, false)));
  }
  awayUntil = 0;
  await person.restart();
  provider.expireTokens();
  for (const name of names) assert.equal(await person.whoami(name), OWNERS[name]);
  assert.deepEqual([provider.reuses, provider.grants.length], [0, 2]);
  t.diagnostic(JSON.stringify(count));
});

test('a host killed at any point leaves a store that opens, with every other account intact', async (t) => {
  const { provider, box, person } = await twoAccounts(t, { tokenLength: 8192 });
  const homeAccount = () => person.stored.accounts[person.stored.keys['mcp:home']];
  const untouched = homeAccount();
  // Only the work account's tokens are over as soon as they are issued, so it is always writing.
  provider.sendTokens = (response, tokens) => sendJson(response, { ...tokens, expires_in: 0 });
  let lost = 0;
  await person.signIn('cf');
  for (let kill = 0; kill < SOAK_KILLS; kill++) {
    const { link } = person;
    const keepBusy = async (act) => {
      for (let turn = 0; ; turn++) await act(turn);
    };
    const account = person.stored.keys['mcp:cf'];
    const busy = Promise.allSettled([
      keepBusy(() => link.call('mcp__cf__whoami')),
      keepBusy((turn) => link.send('RenameAccount', { account, label: `Work ${turn}` })),
    ]);
    await sleep(randomInt(80));
    await person.restart({ kill: true });
    await busy;

    assert.deepEqual(person.link.snapshot.problems, []);
    assert.deepEqual(homeAccount(), untouched);
    assert.equal(await person.whoami('home'), HOME);
    for (const name of ['cf2', 'cf']) {
      const actual = await person.whoami(name).catch((error) => error.message);
      if (actual === WORK) continue;
      // The provider had rotated the token, and the kill came before its reply was saved.
      assert.match(actual, /keyrack mcp login/);
      lost += 1;
      await person.signIn(name);
    }
  }
  const drafts = readdirSync(box.data).filter((name) => name.startsWith('.keyrack-'));
  assert.deepEqual(drafts, [], 'a half-written copy of the store was left behind');
  t.diagnostic(`${SOAK_KILLS} kills, ${lost} of them between a rotation and its saving`);
});
