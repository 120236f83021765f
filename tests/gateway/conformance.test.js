// The official conformance suite's server scenarios, against a fixture alone and through Keyrack.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { dirname, join } from 'node:path';
import { test } from 'node:test';

import { LEGACY, MODERN, listen, paths, sandbox } from '../support/index.js';
import { conformanceServer } from './fixtures/conformance-server.js';
import { gateway } from './setup.js';

const SCORED = { [LEGACY]: 30, [MODERN]: 37 };

for (const revision of [LEGACY, MODERN]) {
  test(`the fixture alone passes every scored scenario of ${revision}`, async (t) => {
    await assertConforms(await sandbox(t), await conformanceServer(t, revision), revision);
  });
}

for (const [revision, upstream] of [
  [LEGACY, LEGACY],
  [LEGACY, MODERN],
  [MODERN, MODERN],
]) {
  test(`the gateway passes every scored scenario of ${revision} before a ${upstream} server`, async (t) => {
    const { box, link } = await gateway(t, {
      fixture: { url: await conformanceServer(t, upstream) },
    });
    const settings = { http: true, server: 'fixture' };
    const access = await link.send('AddClient', { name: 'suite', settings });
    await assertConforms(box, await withToken(t, access), revision);
  });
}

async function assertConforms(box, url, revision) {
  const args = ['server', '--url', url, '--requirements', revision, '--output-dir', 'results'];
  const { code, stdout } = await box.spawn(paths.newNode, [paths.conformance, ...args]).finished();
  const scenarios = scoredScenarios(revision);
  assert.equal(scenarios.length, SCORED[revision]);
  const folders = readdirSync(box.path('results'));
  const faults = scenarios.flatMap((scenario) => {
    const folder = folders.find((name) => new RegExp(`^server-${scenario}-\\d`).test(name));
    const checks = box.readJson(join('results', folder, 'checks.json'));
    const failed = checks.filter(({ status }) => ['FAILURE', 'WARNING'].includes(status));
    if (!checks.some(({ status }) => status === 'SUCCESS')) failed.push({ id: 'nothing passed' });
    return failed.map(({ id, errorMessage }) => `${scenario}: ${id}: ${errorMessage}`);
  });
  assert.deepEqual(faults, []);
  assert.equal(code, 0, stdout.slice(-3000));
}

function scoredScenarios(revision) {
  const file = join(dirname(paths.conformance), `../requirements/${revision}.yaml`);
  const [, list] = readFileSync(file, 'utf8').match(/^server:\n((?: {2}- .+\n)+)/m);
  return list.match(/(?<=- ).+/g);
}

/** The suite cannot send a token, so this adds it and changes nothing else. */
async function withToken(t, { url, token }) {
  const { origin } = await listen(t, (request, response) => {
    const headers = { ...request.headers, authorization: `Bearer ${token}` };
    const onward = httpRequest(url, { method: request.method, headers }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers);
      reply.on('error', () => response.destroy()).pipe(response);
    });
    response.on('close', () => response.writableEnded || onward.destroy());
    request.pipe(onward.on('error', () => response.destroy()));
  });
  return `${origin}/mcp`;
}
