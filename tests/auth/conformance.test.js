// The official conformance suite, with Keyrack as the client.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { paths, sandbox } from '../support/index.js';

const ADAPTER = join(import.meta.dirname, 'conformance-adapter.js');
const CLIENT_CREDENTIALS = ['auth/client-credentials-basic', 'auth/client-credentials-jwt'];

/** Runs the suite, and gives each scenario's checks by its name. */
async function runSuite(t, selection) {
  const box = await sandbox(t);
  const results = box.path('results');
  // The suite starts every scenario at once, which would starve its own servers.
  const command = `flock ${box.path('turn')} ${process.execPath} ${ADAPTER}`;
  const options = ['--command', command, '--timeout', '800000', '--output-dir', results];
  // Its exit code ignores warnings, so the checks themselves are read.
  await new Promise((resolve) => {
    const args = [paths.conformance, 'client', ...selection, ...options];
    execFile(paths.newNode, args, { maxBuffer: Infinity }, resolve);
  });
  const files = readdirSync(results, { recursive: true }).filter((it) =>
    it.endsWith('checks.json'),
  );
  const read = (file) => JSON.parse(readFileSync(join(results, file), 'utf8'));
  return new Map(
    files.map((file) => [dirname(file).replace(/-\d{4}-\d\d-\d\dT.*/, ''), read(file)]),
  );
}

function scoredScenarios(revision) {
  const file = join(dirname(paths.conformance), `../requirements/${revision}.yaml`);
  const [, list] = readFileSync(file, 'utf8').match(/^client:\n((?: {2}- .*\n)+)/m);
  return list.match(/\S+$/gm);
}

/** Gives the number of different checks that passed: a client that does nothing fails few. */
function countPassed(results, scenarios) {
  const passed = new Set();
  for (const scenario of scenarios) {
    const checks = results.get(scenario);
    const faults = checks.filter(({ status }) => ['FAILURE', 'WARNING'].includes(status));
    assert.deepEqual(faults, [], scenario);
    const successes = checks.filter(({ status }) => status === 'SUCCESS');
    assert.notEqual(successes.length, 0, scenario);
    for (const { id, name } of successes) passed.add(`${scenario} ${id} ${name}`);
  }
  return passed.size;
}

for (const [revision, scenarios, checks] of [
  ['2025-11-25', 18, 204],
  ['2026-07-28', 32, 359],
]) {
  test(`every scored scenario of ${revision} passes with no warning, and client credentials too`, async (t) => {
    const results = await runSuite(t, ['--requirements', revision]);
    const scored = scoredScenarios(revision);
    assert.equal(scored.length, scenarios);
    assert.equal(countPassed(results, [...scored, ...CLIENT_CREDENTIALS]), checks);
  });
}

test('servers of 2025-03-26 can be signed in to', async (t) => {
  const results = await runSuite(t, ['--suite', 'backcompat']);
  assert.equal(results.size, 2);
  assert.equal(countPassed(results, results.keys()), 13);
});
