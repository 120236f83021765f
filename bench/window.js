// Opens a Tauri program on a virtual display, and times things up to the frame that shows them.

/* global document, MutationObserver, requestAnimationFrame, shown */

import { ended } from '../tests/support/index.js';
import { Session } from '../tests/window/support/webdriver.js';

export const ROW = 'main li.row';

/** The goal of a server list of that length. Only the rows in view exist. */
export const listOf = (count) => ({ selector: `${ROW}[aria-setsize="${count}"]` });

/** Gives the session, and the time from the program's start until `goal` is shown. */
export async function launch(scope, box, program, goal) {
  // Notes the start itself, which leaves WebDriver's own start out.
  const script = `#!/bin/sh\necho $$ $(date +%s%3N) > "$HOME/launch"\nexec '${program}'\n`;
  const session = await Session.start(box, box.script('launcher', script));
  const [pid, start] = box.read('launch').split(' ').map(Number);
  scope.after(async () => {
    process.kill(pid, 'SIGTERM');
    await ended(pid);
    await session.driver.kill();
  });
  const end = await session.run(`(goal) => (globalThis.shown = ${whenShown})(goal)`, goal);
  return { session, time: end - start };
}

/** The time from the start of `action`, which runs outside the page, until `goal` is shown. */
export async function timeReaction(session, action, goal) {
  await session.run((goal) => void (globalThis.expected = shown(goal)), goal);
  const start = Date.now();
  await action();
  return (await session.run(() => globalThis.expected)) - start;
}

/**
 * The time from a click on `target`, or from typing `value` into it, until `goal` is shown. The
 * input comes as a frame begins, so the wait for the display's next refresh is not counted.
 */
export function timeInput(session, { target, value }, goal) {
  const act = async ({ selector, text = '' }, value, goal) => {
    const control = [...document.querySelectorAll(selector)].find((it) =>
      it.textContent.includes(text),
    );
    await new Promise(requestAnimationFrame);
    const start = Date.now();
    if (value === null) control.click();
    else Object.assign(control, { value }).dispatchEvent(new Event('input', { bubbles: true }));
    // Svelte updates the page in a microtask.
    await null;
    return (await shown(goal, true)) - start;
  };
  return session.run(act, target, value ?? null, goal);
}

/**
 * Runs in the page. A goal is a `selector`, any `text` that its matches must hold, and their exact
 * `count` if that matters. Gives the clock's time after the frame that first shows it.
 */
async function whenShown({ selector, text = '', count }, inFrame = false) {
  const holds = () => {
    const found = [...document.querySelectorAll(selector)].filter((it) =>
      it.textContent.includes(text),
    );
    return count === undefined ? found.length > 0 : found.length === count;
  };
  if (!holds() || !inFrame) {
    await new Promise((resolve) => {
      const check = () => holds() && resolve(observer.disconnect());
      const observer = new MutationObserver(check);
      observer.observe(document, {
        subtree: true,
        childList: true,
        attributes: true,
        characterData: true,
      });
      check();
    });
    await new Promise(requestAnimationFrame);
  }
  // A task that is queued during a frame runs once that frame is painted.
  await new Promise((resolve) => setTimeout(resolve));
  return Date.now();
}
