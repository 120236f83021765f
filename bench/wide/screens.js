// Opening each screen, from the click to the frame that shows its contents.

import { paths } from '../../tests/support/index.js';
import { desktop } from '../../tests/window/support/desktop.js';
import { linear } from '../report.js';
import { inTurn, median } from '../timing.js';
import { ROW, launch, listOf, timeInput } from '../window.js';

const entry = (text) => ({ selector: 'nav button', text });
const title = (text) => ({ selector: 'h1', text });

export const rows = {
  async screens(scope, { box: { data }, size }) {
    const { box } = await desktop(scope, { env: { KEYRACK_HOME: data } });
    const list = listOf(size.servers);
    const { session, time } = await launch(scope, box, paths.desktop, list);

    // Each is what to click, and what then appears.
    const steps = {
      Activity: [entry('Activity'), { selector: 'main li', text: 'tool0' }],
      Accounts: [entry('Accounts'), title('Accounts')],
      Permissions: [entry('Permissions'), { selector: 'main li', text: 'mcp__s0__*' }],
      Clients: [entry('Clients'), { selector: 'main button', text: 'Show the other clients' }],
      'Projects & Plugins': [entry('Projects'), title('Projects')],
      General: [entry('General'), title('General')],
      'MCP Servers': [entry('MCP Servers'), list],
    };
    const open = ([target, goal]) => timeInput(session, { target }, goal);
    const times = await inTurn(5, steps, open);
    const pane = await open([{ selector: `${ROW} .open` }, { selector: '.pane', text: 'tool24' }]);
    const palette = await open([entry('Search'), { selector: '[role=option]' }]);
    return [
      linear('Launch to a usable list, with the host running', time),
      ...Object.keys(steps).map((name) => linear(`Opening ${name}`, median(times[name]))),
      linear("Opening a server's tools", pane),
      linear('Opening the command palette', palette),
    ];
  },
};
