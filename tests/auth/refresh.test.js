// Staying signed in.

import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { test } from 'node:test';

import { WORK, realProvider } from '../fixtures/oauth/index.js';
import { bearerOf, sendJson } from '../fixtures/oauth/protected-server.js';
import { deferred, textOf } from '../support/index.js';
import { setUp, signedIn } from './person.js';

const PAIR = { names: ['cf', 'cf2'] };

/** Holds back the next token response. Gives `reached` and `release`. */
function holdTokens(provider) {
  const [reached, released] = [deferred(), deferred()];
  provider.sendTokens = async (response, tokens) => {
    provider.sendTokens = sendJson;
    reached.resolve();
    await released.promise;
    sendJson(response, tokens);
  };
  return { reached: reached.promise, release: released.resolve };
}

test('twenty calls at once on an expired token cause one refresh at a real provider', async (t) => {
  const { provider, box } = await signedIn(t, { ...PAIR, start: realProvider });
  const clients = await Promise.all([
    box.bridge(),
    box.bridge({ era: 'modern' }),
    box.httpClient(),
  ]);
  provider.expireTokens();
  const calls = Array.from({ length: 20 }, (_, index) => {
    const tool = `mcp__${PAIR.names[index % 2]}__whoami`;
    return index < 18 ? clients[index % 3].call(tool) : box.json(['mcp', 'call', tool]);
  });
  assert.deepEqual((await Promise.all(calls)).map(textOf), Array(20).fill(WORK));
  assert.equal(provider.refreshes, 1);
});

test('a refresh outlives the call that caused it', async (t) => {
  const { provider, person } = await signedIn(t);
  provider.expireTokens();
  const { reached, release } = holdTokens(provider);
  const cancelled = assert.rejects(person.link.call('mcp__cf__whoami', {}, { call: 'first' }));
  await reached;
  await person.send('CancelCall', { call: 'first' });
  await cancelled;
  release();
  assert.equal(await person.whoami('cf'), WORK);
  assert.equal(provider.refreshes, 1);
});

test('a host that is told to stop finishes its refresh first', async (t) => {
  const { provider, box, person } = await signedIn(t);
  provider.expireTokens();
  const { reached, release } = holdTokens(provider);
  const ended = person.whoami('cf').catch(() => {});
  await reached;
  const restarted = person.restart();
  await ended;
  release();
  await restarted;
  assert.equal(await person.whoami('cf'), WORK, box.host.stderr);
  assert.deepEqual([provider.refreshes, provider.reuses], [1, 0]);
});

test('a token is on disk before it is used, and a late 401 causes no second refresh', async (t) => {
  const [arrived, released] = [deferred(), deferred()];
  let onCall = () => {};
  const intercept = (request, _, message) => message?.method === 'tools/call' && onCall(request);
  const { provider, person } = await signedIn(t, { protect: { intercept } });
  provider.expireTokens();
  onCall = () => (arrived.resolve(), released.promise);
  const late = person.whoami('cf');
  await arrived.promise;

  const stored = [];
  const onDisk = (token) => JSON.stringify(person.stored).includes(token);
  onCall = ({ headers }) => void stored.push(onDisk(bearerOf(headers)));
  assert.equal(await person.whoami('cf'), WORK);
  released.resolve();
  assert.equal(await late, WORK);
  assert.deepEqual([provider.refreshes, stored], [1, [true, true, true]]);
});

test('a refusal of an old refresh token does not undo a sign-in made meanwhile', async (t) => {
  const { provider, person } = await signedIn(t);
  const [reached, released] = [deferred(), deferred()];
  provider.grants[0].ended = true;
  provider.intercept = ({ params }) =>
    params.refresh_token && (reached.resolve(), released.promise);
  const call = person.whoami('cf').catch(() => {});
  await reached.promise;
  await person.signIn('cf');
  released.resolve();
  await call;
  await person.restart();
  assert.equal(await person.whoami('cf'), WORK);
});

test('tokens that arrive after a sign-out are revoked too', async (t) => {
  const { provider, person } = await signedIn(t);
  provider.expireTokens();
  const { reached, release } = holdTokens(provider);
  const refused = assert.rejects(person.whoami('cf'));
  await reached;
  await person.send('SignOut', { account: WORK });
  release();
  await provider.requests.find(({ params }) => params.token === provider.grants[0].refreshToken);
  await refused;
  assert.deepEqual(person.stored.accounts, {});
});

test('a token of sixty seconds is not refreshed for each call, but is once it expires', async (t) => {
  const { provider, box, person } = await signedIn(t, { tokenLife: 60 });
  for (let call = 0; call < 5; call++) await person.whoami('cf');
  assert.equal(provider.refreshes, 0);

  await box.host.stop();
  const { stored } = person;
  const [{ tokens }] = Object.values(stored.accounts);
  assert.equal(tokens.expiresAt, tokens.issuedAt + 60_000);
  tokens.expiresAt = tokens.issuedAt;
  box.write('.keyrack/provider_auth.json', stored);
  await person.restart();
  assert.equal(await person.whoami('cf'), WORK);
  assert.equal(provider.refreshes, 1, 'the stored expiry counts, with no 401');
});

test('with no expiry given, a 401 leads to one refresh and one retry', async (t) => {
  const { provider, person } = await signedIn(t, { tokenLife: null });
  provider.expireTokens();
  assert.equal(await person.whoami('cf'), WORK);
  assert.deepEqual([provider.refreshes, provider.server.calls.length], [1, 1]);
});

test('a server that refuses a fresh token too asks for a sign-in, and the account is kept', async (t) => {
  let refuses = false;
  const intercept = (_, response) => refuses && response.writeHead(401).end();
  const { provider, person } = await signedIn(t, { protect: { intercept } });
  refuses = true;
  await assert.rejects(person.whoami('cf'), /even a fresh token.*mcp login cf/);
  refuses = false;
  assert.equal(await person.whoami('cf'), WORK);
  assert.equal(provider.refreshes, 1);
});

test('a token that the provider quotes in its error is not shown', async (t) => {
  const { provider, person } = await signedIn(t);
  provider.expireTokens();
  provider.intercept = ({ params }, response) => {
    const error_description = `Invalid refresh token: ${params.refresh_token}`;
    return sendJson(response, { error: 'invalid_grant', error_description }, 400);
  };
  await assert.rejects(person.whoami('cf'), /Invalid refresh token: •••\)/);
});

test('passing failures of the provider keep the sign-in', async (t) => {
  const { provider, person } = await signedIn(t);
  const faults = [
    (response) => response.writeHead(503).end(),
    (response) => sendJson(response, { error: 'invalid_request' }, 429),
    (response) => response.end('<a href="/login?net=guest&error=blocked&to=1">Wi-Fi</a>'),
    (response) => response.destroy(),
  ];
  provider.intercept = (_, response) => faults.shift()?.(response);
  provider.expireTokens();
  assert.equal(await person.whoami('cf'), WORK);
  assert.equal(provider.refreshes, 5);

  provider.web.stop();
  provider.expireTokens();
  await assert.rejects(person.whoami('cf'), /Cannot renew/);
  assert.equal(person.accounts[0].needsSignIn, false);
  await provider.web.start();
  assert.equal(await person.whoami('cf'), WORK);
});

test('a definite refusal asks for a sign-in, and the dead token is not sent again', async (t) => {
  const sent = [];
  const intercept = ({ headers }) => void sent.push(headers.authorization);
  const { provider, person } = await signedIn(t, { protect: { intercept } });
  provider.grants[0].ended = true;
  await assert.rejects(person.whoami('cf'), /invalid_grant/);
  await person.link.status('cf', 'needs-sign-in');
  await person.restart();
  sent.length = 0;
  await assert.rejects(person.whoami('cf'), /keyrack mcp login cf/);
  assert.deepEqual([provider.refreshes, sent.filter(Boolean)], [1, []]);
  assert.equal(person.accounts[0].needsSignIn, true);
});

test('a refresh token that does not rotate is kept, and so is the resource', async (t) => {
  const { provider, person } = await signedIn(t, { rotates: false });
  for (let expiry = 0; expiry < 3; expiry++) {
    provider.expireTokens();
    await person.restart();
    assert.equal(await person.whoami('cf'), WORK);
  }
  const resources = provider.seen('/token').map(({ resource }) => resource);
  assert.deepEqual(resources, Array(4).fill(provider.server.web.origin));
});

test('a rotated token that the disk refuses is kept, and saved later', async (t) => {
  const { provider, box, person } = await signedIn(t);
  const file = box.path('.keyrack/provider_auth.json');
  chmodSync(file, 0o400);
  provider.expireTokens();
  assert.equal(await person.whoami('cf'), WORK);
  await person.link.until(({ problems }) => /read-only/.test(problems[0]?.message));
  chmodSync(file, 0o600);
  await person.restart();
  provider.expireTokens();
  assert.equal(await person.whoami('cf'), WORK);
});

const asForm = (response, tokens) => response.end(String(new URLSearchParams(tokens)));
const withFields = (fields) => (response, tokens) => sendJson(response, { ...tokens, ...fields });

test('token responses are read in every form that providers send', async (t) => {
  const { provider, person } = await setUp(t);
  const forms = [
    [withFields({ expires_in: '3600', token_type: 'bearer' }), { renews: true }],
    [withFields({ scope: 'read,write' }), { scopes: ['read', 'write'] }],
    [asForm, { renews: true }],
    [withFields({ expires_in: null, scope: null, id_token: null }), { expiresAt: null }],
    [withFields({ refresh_token: null, token_type: undefined }), { renews: false }],
  ];
  for (const [sendTokens, expected] of forms) {
    provider.sendTokens = sendTokens;
    await person.signIn('cf');
    assert.equal(await person.whoami('cf'), WORK);
    assert.deepEqual(person.accounts[0], { ...person.accounts[0], ...expected });
  }
  assert.equal(provider.refreshes, 0);

  provider.sendTokens = (response, tokens) => {
    provider.sendTokens = sendJson;
    withFields({ expires_in: 0 })(response, tokens);
  };
  await person.signIn('cf');
  assert.equal(provider.refreshes, 1, 'zero means expired');

  const error = { error: 'bad_verification_code', error_description: 'The code is too old' };
  provider.sendTokens = (response) => sendJson(response, error);
  assert.match((await person.trySignIn('cf')).message, /bad_verification_code.*too old/);
  assert.equal(provider.requests.all.at(-1).headers.accept, 'application/json');
});
