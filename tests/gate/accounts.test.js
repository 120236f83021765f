// What a change of account does to rules and to waiting calls.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { HOME, WORK, mockProvider, visit } from '../fixtures/oauth/index.js';
import { sandbox, textOf } from '../support/index.js';
import { activity, answer, approval, call, failure, verdict } from './setup.js';

const WHOAMI = 'mcp__cf__whoami';

/** A server that acts as `WORK`, with `HOME` saved. */
async function start(t) {
  const provider = await mockProvider(t);
  const box = await sandbox(t, { servers: { cf: provider.http } });
  const link = await box.serve({ role: 'window' });
  const actsAs = (account) =>
    link.until(() => link.server('cf').account === account && link.server('cf').tools > 0);
  await link.status('cf', 'needs-sign-in');
  for (const [mode, account] of Object.entries({ login: HOME, reset: WORK })) {
    const { url } = await link.send('SignIn', { server: 'cf', mode });
    await visit(url, { account });
    await actsAs(account);
  }
  const use = (account) =>
    link.send('UseAccount', { server: 'cf', account }).then(() => actsAs(account));
  return { link, use, server: provider.server };
}

test('Allow always covers only the account that the tool ran as', async (t) => {
  const { link, use } = await start(t);
  await link.call(WHOAMI, {}, { answer: 'always' });
  await link.send('RenameAccount', { account: WORK, label: 'Work' });
  assert.equal(await verdict(link, WHOAMI), 'allow');

  await use(HOME);
  const waiting = call(link, WHOAMI);
  const { account, change } = await answer(link, 'once');
  assert.deepEqual([account, change.formerAccount], [HOME, 'Work']);
  assert.ok(textOf(await waiting).includes(HOME));
  assert.equal((await activity(link))[0].account, HOME);

  await use('Work');
  assert.equal(await verdict(link, WHOAMI), 'allow');
});

test('a call that waits for approval is refused when the account changes', async (t) => {
  const { link, use, server } = await start(t);
  const waiting = failure(call(link, WHOAMI));
  const { id, account } = await approval(link);
  assert.equal(account, WORK);
  await use(HOME);
  assert.match(await waiting, /account changed/);
  await assert.rejects(link.send('AnswerApproval', { id, answer: 'once' }), /no longer open/);

  const asking = { asksItself: true, call: 'terminal' };
  await assert.rejects(call(link, WHOAMI, {}, asking), { message: new RegExp(`as ${HOME}`) });
  await use(WORK);
  assert.match(await failure(link.call(WHOAMI, {}, asking)), /account changed/);
  assert.deepEqual(server.calls, []);
});
