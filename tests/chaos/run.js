// Clients call without pause while servers fail. The seed fixes the choices, though not the timing.

import assert from 'node:assert/strict';
import { readFileSync, readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { eventually, textOf } from '../support/index.js';
import { Fleet } from './fleet.js';

const FAULTS_AT_ONCE = 3;
/** An allocator keeps some of what a busy spell made it ask for. */
const MEMORY_SLACK_MB = 8;

/**
 * Runs until each kind of fault has struck and `seconds` have passed, checks what must always
 * hold, and gives the figures. `restSeconds` lets idle connections close before each count.
 */
export async function chaos(
  t,
  { seed, servers, clients, seconds, restSeconds = 0, longestCalmMs = 0 },
) {
  const fleet = await Fleet.start(t, servers);
  const callers = [];
  for (let index = 0; index < clients; index++) callers.push(await connect(fleet, index));
  const callEverything = () => Promise.all(callers.map((caller) => callEach(fleet, caller)));
  await callEverything();
  await sleep(restSeconds * 1000);
  const before = usage(fleet.box.host.pid);

  const faults = {};
  const end = Date.now() + seconds * 1000;
  let isOver = false;
  const struck = fleet.servers.slice(0, FAULTS_AT_ONCE);
  // Each client has two calls going: one to any server, and one to a server in trouble.
  const streams = callers.flatMap((caller) => [fleet.servers, struck].map((of) => [caller, of]));
  const traffic = streams.map(async ([caller, targets], index) => {
    const random = generator(seed + index);
    while (!isOver) {
      await call(caller, targets[random(targets.length)], random(40));
      await sleep(random(60));
    }
  });
  const trouble = Array.from({ length: FAULTS_AT_ONCE }, async (_, lane) => {
    const random = generator(seed + streams.length + lane);
    const own = fleet.servers.filter((_, index) => index % FAULTS_AT_ONCE === lane);
    const kinds = Object.keys(fleet.faults);
    for (let turn = 0; !isOver && (turn < kinds.length || Date.now() < end); turn++) {
      const kind = kinds[turn < kinds.length ? turn : random(kinds.length)];
      struck[lane] = own[random(own.length)];
      await sleep(50 + random(longestCalmMs));
      await fleet.faults[kind](struck[lane]);
      faults[kind] = (faults[kind] ?? 0) + 1;
    }
  });
  const ending = Promise.all(trouble).finally(() => (isOver = true));
  await Promise.all([ending, ...traffic]).finally(() => (isOver = true));

  await callEverything();
  await sleep(restSeconds * 1000);
  const after = await recovered(fleet.box.host.pid, before);
  for (const [token, ran] of fleet.runs) assert.equal(ran.length, 1, `${token} ran on ${ran}`);
  callers.forEach(checkReplies);
  const total = (count) => callers.reduce((sum, caller) => sum + count(caller), 0);
  return {
    calls: total(({ sent }) => sent.length),
    failed: total(({ failed }) => failed),
    faults,
    slowestDetectionMs: Math.round(Math.max(...fleet.detections)),
    before,
    after,
  };
}

async function connect({ box }, index) {
  const [name, era] = [`c${index}`, index % 4 < 2 ? 'legacy' : 'modern'];
  const opening =
    index % 2 ? box.httpClient({ name, era }) : box.bridge({ args: ['--client', name], era });
  return { name, client: await opening, sent: [], failed: 0 };
}

/** Whether it succeeded. A failure must come from the gateway, and a result from this very call. */
async function call(caller, server, delay) {
  const token = `${caller.name}-${caller.sent.length}`;
  const params = { name: server.tool, arguments: { token, delay } };
  const { id, reply } = caller.client.begin('tools/call', params);
  caller.sent.push(id);
  const { result, error } = await reply;
  assert.notEqual(error?.code, 'closed', `${token} got no reply: ${error?.message}`);
  if (error || result.isError) {
    caller.failed++;
    return false;
  }
  assert.equal(textOf(result), `${server.name} ${token}`);
  return true;
}

async function callEach(fleet, caller) {
  for (const server of fleet.servers) await eventually(() => call(caller, server, 0));
}

function checkReplies({ name, client, sent }) {
  const replies = client.received.all.filter(({ method, id }) => !method && id >= sent[0]);
  const ids = replies.map(({ id }) => id).sort((a, b) => a - b);
  assert.deepEqual(ids, sent, `${name} got other replies than one for each call`);
}

async function recovered(pid, before) {
  const isBack = ({ processes, descriptors, megabytes }) =>
    processes === before.processes &&
    descriptors <= before.descriptors &&
    megabytes <= before.megabytes + MEMORY_SLACK_MB;
  await eventually(() => isBack(usage(pid))).catch(() =>
    assert.fail(`The host went from ${JSON.stringify(before)} to ${JSON.stringify(usage(pid))}`),
  );
  return usage(pid);
}

function usage(pid) {
  const read = (file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const parentOf = (other) => {
    try {
      return Number(readFileSync(`/proc/${other}/stat`, 'utf8').match(/\) . (\d+)/)[1]);
    } catch {
      return undefined;
    }
  };
  return {
    processes: readdirSync('/proc').filter((name) => /^\d/.test(name) && parentOf(name) === pid)
      .length,
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    megabytes: Math.round(read('status').match(/RssAnon:\s*(\d+)/)[1] / 102.4) / 10,
  };
}

/** Gives whole numbers below a bound. */
function generator(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}
