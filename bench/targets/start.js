// How soon Keyrack answers when it has to be started first.

import assert from 'node:assert/strict';

import { httpClient } from '../../tests/support/index.js';
import { instantServers, timeCommands } from '../load.js';
import { NODE_SERVERS, PEER, preparePeer, startKeyrack } from '../products.js';
import { against, atMost } from '../report.js';
import { inTurn, median, timed } from '../timing.js';

export const rows = {
  async cold(scope) {
    const { box, link } = await startKeyrack(scope, NODE_SERVERS);
    const count = (await link.send('ListTools')).length;
    await box.stopHost();
    const peer = await preparePeer(scope, NODE_SERVERS);

    const ours = async () => {
      const client = await box.bridge();
      const names = (await client.toolNames()).filter((name) => name.startsWith('mcp__'));
      return { names, end: () => client.close().then(() => box.stopHost()) };
    };
    const theirs = async () => {
      const started = await peer.start();
      const client = await httpClient({ url: `http://127.0.0.1:${peer.route.port}/` });
      const names = (await client.toolNames()).filter((name) => !name.startsWith('proxy/'));
      client.close();
      return { names, end: () => started.stop() };
    };
    const times = await inTurn(3, { ours, theirs }, async (list) => {
      let listed;
      const time = await timed(async () => (listed = await list()));
      assert.equal(listed.names.length, count);
      await listed.end();
      return time;
    });

    const work = 'Nothing running, to the tools of 10 Node servers';
    return [
      against(PEER, { work, ours: median(times.ours), theirs: median(times.theirs), times: 20 }),
    ];
  },

  async cli(scope) {
    const { box } = await startKeyrack(scope, instantServers(20));
    const [ours] = await timeCommands(box, [[['mcp', 'list'], 's19']], 100);
    return [atMost(10, { work: '`keyrack mcp list`', ours })];
  },
};
