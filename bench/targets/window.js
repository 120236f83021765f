// The app's launch, and how soon its list answers.

import { join } from 'node:path';

import { paths } from '../../tests/support/index.js';
import { desktop } from '../../tests/window/support/desktop.js';
import { instantServers } from '../load.js';
import { allConnected } from '../products.js';
import { against, atMost } from '../report.js';
import { withScope } from '../scope.js';
import { inTurn, median, medianOf, range } from '../timing.js';
import { ROW, launch, listOf, timeInput, timeReaction } from '../window.js';

const MANY = 200;

export const rows = {
  async launch(scope) {
    const { box } = await desktop(scope, { servers: instantServers(20) });
    const programs = {
      empty: [join(paths.binaries, 'bench-empty-window'), { selector: '#ready' }],
      keyrack: [paths.desktop, listOf(20)],
    };
    const times = await inTurn(15, programs, async (program) => {
      const { time } = await withScope((scope) => launch(scope, box, ...program));
      await box.stopHost();
      return time;
    });
    const figures = { ours: median(times.keyrack), theirs: median(times.empty), times: 1 / 1.25 };
    return [against('an empty Tauri window', { work: 'Launch to a usable list', ...figures })];
  },

  async reaction(scope) {
    const { box } = await desktop(scope, { servers: instantServers(MANY) });
    const { session } = await launch(scope, box, paths.desktop, listOf(MANY));
    const link = await box.link({ role: 'command' });
    await allConnected(link);

    const inView = await link.send('ListServers', { wait: false });
    const status = await medianOf(11, (round) => {
      const switchOff = () => link.send('SwitchServer', { server: inView[round].id, on: false });
      return timeReaction(session, switchOff, {
        selector: `${ROW} .state`,
        text: 'Off',
        count: round + 1,
      });
    });

    // Each keystroke changes which rows are shown.
    const values = ['s1', 's19', 's199', 's19', 's1', 's'];
    const keystroke = await medianOf(18, (round) => {
      const value = values[round % values.length];
      const count = range(MANY).filter((n) => `s${n}`.includes(value)).length;
      return timeInput(session, { target: { selector: '[role=searchbox]' }, value }, listOf(count));
    });
    return [
      atMost(50, { work: 'Switching one of 200 servers off, to the screen', ours: status }),
      atMost(16, { work: 'A keystroke in the filter, to the screen', ours: keystroke }),
    ];
  },
};
