// The long run behind scripts/chaos. Only here is the time to a true status judged.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { chaos } from './run.js';

const [seed = 1, minutes = 10] = process.argv.slice(2).map(Number);

test(`50 servers and 8 clients for ${minutes} minutes, with seed ${seed}`, async (t) => {
  const size = { servers: 50, clients: 8, seconds: minutes * 60 };
  const figures = await chaos(t, { seed, ...size, restSeconds: 10, longestCalmMs: 1500 });
  console.log(figures);
  assert.ok(figures.slowestDetectionMs <= 2000, 'A failure took over two seconds to show');
});
