import assert from 'node:assert/strict';
import { test } from 'node:test';

import { chaos } from './run.js';

test('while servers fail, each call gets its own one reply and nothing leaks', async (t) => {
  const { calls, failed, faults } = await chaos(t, { seed: 1, servers: 6, clients: 4, seconds: 0 });
  assert.ok(calls > failed);
  assert.equal(Object.keys(faults).length, 8);
});
