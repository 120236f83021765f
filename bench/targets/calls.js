// Calls and lists through both products, with 20 servers and 500 tools.

import assert from 'node:assert/strict';

import { TOOLS_EACH, instantServers, timeCalls } from '../load.js';
import { PEER, direct, preparePeer, startKeyrack } from '../products.js';
import { against, note } from '../report.js';
import { inTurn, median } from '../timing.js';

const SERVERS = 20;
const ROUNDS = 5;

export const rows = {
  async small(scope) {
    const figure = await race(scope, 'small');
    return [
      ...compare('Small call, median', figure('median'), { bridge: 3, http: 1.6 }),
      ...compare('Small call, 99th percentile', figure('p99'), { bridge: 3, http: 1.6 }),
    ];
  },

  async throughput(scope) {
    const figure = await race(scope, 'small', { clients: 8 });
    return compare('Eight clients', figure('perSecond'), { bridge: 3, http: 1.4, unit: 'calls/s' });
  },

  async json(scope) {
    const figure = await race(scope, { rows: 5000 });
    return compare('5,000 rows of JSON', figure('median'), { bridge: 5, http: 5 });
  },

  async text(scope) {
    const { direct, ...others } = (await race(scope, { textBytes: 1e6 }))('median');
    const added = mapValues(others, (time) => time - direct);
    return compare(
      '1 MB of text, over a direct call',
      { direct, ...added },
      { bridge: 2, http: 2 },
    );
  },

  async list(scope) {
    const figure = await race(scope, { list: SERVERS * TOOLS_EACH });
    return compare('Listing 500 tools', figure('median'), { bridge: 3, http: 3 });
  },
};

/** Gives a function from a timing's key to each way's figure, as the median of the rounds. */
async function race(scope, work, options) {
  const entries = instantServers(SERVERS);
  const { box, link, bridge, http } = await startKeyrack(scope, entries);
  const peer = await preparePeer(scope, entries);
  await peer.start();
  const ways = { direct: direct(box, SERVERS), peer, bridge, http };
  const timings = await inTurn(ROUNDS, ways, (way) => timeCalls(way, work, options));
  if (!work.list) {
    const [last] = await link.send('ListActivity', { filter: {}, limit: 1 });
    assert.equal(last?.outcome, 'ok', 'The calls should be on record');
  }
  return (key) => mapValues(timings, (rounds) => median(rounds.map((timing) => timing[key])));
}

function compare(work, figures, { bridge, http, unit }) {
  const row = (way, ours, times) =>
    against(PEER, { work: `${work}: ${way}`, ours, theirs: figures.peer, times, unit });
  return [
    row('bridge', figures.bridge, bridge),
    row('HTTP', figures.http, http),
    note(`${work}: no gateway`, figures.direct, unit),
  ];
}

function mapValues(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}
