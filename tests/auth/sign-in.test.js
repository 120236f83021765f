// When a sign-in is asked for, and the person's trip to the browser.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { WORK, fakeBrowser, visit } from '../fixtures/oauth/index.js';
import { bearerOf, sendJson } from '../fixtures/oauth/protected-server.js';
import { mockServer, sandbox } from '../support/index.js';
import { Person, parameterOf, setUp, signedIn } from './person.js';

test('nothing but a person starts a sign-in', async (t) => {
  const names = Array.from({ length: 10 }, (_, index) => `s${index}`);
  const browser = await fakeBrowser(t);
  const { provider, person } = await signedIn(t, { names, env: { BROWSER: browser.program } });
  provider.grants[0].ended = true;
  const refused = (name) => assert.rejects(person.whoami(name), new RegExp(`mcp login ${name}`));
  await Promise.all(names.map(refused));
  for (const name of names) await person.link.status(name, 'needs-sign-in');
  assert.deepEqual([person.link.snapshot.signIns, browser.opened.all], [[], []]);
  assert.deepEqual([provider.refreshes, provider.seen('/register').length], [1, 1]);
});

test('one sign-in waits for each server, whatever happens to its connection', async (t) => {
  const { provider, box, person } = await setUp(t);
  const views = await Promise.all([person.begin('cf'), person.begin('cf', 'if-needed')]);
  await Promise.all(Array.from({ length: 5 }, () => assert.rejects(person.whoami('cf'))));
  box.writeServers({ cf: { ...provider.http, timeout: 5 }, other: provider.http });
  await person.link.status('other', 'needs-sign-in');
  await person.send('Reconnect', { server: 'cf' });
  views.push(await person.begin('cf'));
  assert.equal(new Set(views.map(({ url }) => url)).size, 1);

  await visit(views[0].url);
  await person.connected('cf', WORK);
  assert.equal(await person.begin('cf', 'if-needed'), null);
});

test('a server that challenges only some calls asks for a sign-in, and keeps serving the rest', async (t) => {
  const isPublic = (message) => message?.params?.name !== 'whoami';
  const { provider, person } = await setUp(t, {
    protect: { isPublic, tools: { time: () => 'noon' } },
  });
  await person.link.status('cf');
  await assert.rejects(person.whoami('cf'), /keyrack mcp login cf/);
  await person.link.status('cf', 'needs-sign-in');
  assert.equal(await person.call('cf', 'time'), 'noon');

  provider.server.tools.mail = () => 'none';
  await person.signIn('cf');
  assert.equal((await person.link.status('cf')).tools, 3);
});

test('a server that has never challenged can be signed in to by hand', async (t) => {
  const { person } = await setUp(t, { names: ['cf', 'cf2'], protect: { isPublic: () => true } });
  assert.equal(await person.whoami('cf'), 'nobody');
  await person.signIn('cf');
  assert.equal(await person.whoami('cf'), WORK);
  await person.connected('cf2', WORK);
});

test('a server with no sign-in says so', async (t) => {
  const mock = await mockServer(t);
  const box = await sandbox(t, { servers: { open: mock.http, local: mock.stdio } });
  const person = new Person(box, await box.serve());
  assert.match((await person.trySignIn('open')).message, /does not say how to sign in/);
  await assert.rejects(person.begin('local'), /has no sign-in/);
  assert.equal(await person.begin('local', 'if-needed'), null);
});

test('a key in a header is sent from the first request, and never leads to OAuth', async (t) => {
  const requests = [];
  const intercept = ({ url, headers }) => void requests.push([url, bearerOf(headers)]);
  const ownerOf = (token) => token === 'right' && 'the key';
  const entry = () => ({ headers: { Authorization: 'Bearer right' } });
  const { provider, person } = await setUp(t, { entry, protect: { intercept, ownerOf } });
  assert.equal(await person.whoami('cf'), 'the key');
  assert.deepEqual(requests[0], ['/mcp', 'right']);

  await person.edit('cf', { headers: { Authorization: 'Bearer wrong' } });
  const { error } = await person.send('AwaitServer', { server: 'cf' });
  assert.match(error, /key/);
  assert.equal(await person.begin('cf', 'if-needed'), null);
  await assert.rejects(person.begin('cf'), /remove the header to sign in with OAuth/);
  assert.deepEqual(new Set(requests.map(([url]) => url)), new Set(['/mcp']));
  assert.deepEqual(provider.requests.all, []);
});

test('a tool that needs more scope asks once for consent, and a bare 403 fails alone', async (t) => {
  const needs = (scope) => ({
    'www-authenticate': `Bearer error="insufficient_scope", scope="${scope}"`,
  });
  const intercept = ({ headers }, response, message) => {
    const tool = message?.params?.name;
    if (tool === 'forbidden') return response.writeHead(403).end();
    const canWrite =
      tool === 'write' && provider.grantOf(bearerOf(headers)).scope.includes('write');
    return /write|admin/.test(tool) && !canWrite && response.writeHead(403, needs(tool)).end();
  };
  const tools = { write: () => 'written', admin: {}, forbidden: {} };
  const resourceMetadata = { scopes_supported: ['read'] };
  const { provider, person } = await signedIn(t, {
    resourceMetadata,
    protect: { intercept, tools },
  });
  await assert.rejects(person.call('cf', 'forbidden'), /403/);
  assert.equal(person.link.server('cf').status, 'connected');

  await assert.rejects(person.call('cf', 'write'), /more access \(write\).*mcp login cf/);
  assert.equal(await person.whoami('cf'), WORK);
  await person.signIn('cf');
  assert.equal(provider.seen('/authorize').at(-1).scope, 'read write');
  assert.equal(await person.call('cf', 'write'), 'written');

  await assert.rejects(person.call('cf', 'admin'), /mcp login cf/);
  await person.signIn('cf');
  await assert.rejects(person.call('cf', 'admin'), /did not grant: admin/);
  assert.equal(person.link.server('cf').status, 'connected');
  assert.deepEqual([provider.refreshes, person.accounts.length], [0, 1]);
});

test('the redirect can be pasted, under the same checks', async (t) => {
  const { person } = await setUp(t);
  const paste = (url) => person.send('PasteRedirect', { server: 'cf', url });
  await assert.rejects(paste('http://127.0.0.1/callback?code=1'), /No sign-in is waiting/);
  const { url } = await visit((await person.begin('cf')).url, { comeBack: false });
  await assert.rejects(paste('just-a-code'), /whole address/);
  await assert.rejects(paste(url.replace('state=', 'state=x')), /not from this sign-in/);
  await paste(` ${url}#_=_\n`);
  assert.equal(await person.whoami('cf'), WORK);
});

test('stray requests do not end a sign-in, and a denial ends it with its reason', async (t) => {
  const { person } = await setUp(t);
  const { url } = await person.begin('cf');
  const [redirect, state] = [parameterOf(url, 'redirect_uri'), parameterOf(url, 'state')];
  assert.equal((await fetch(new URL('/favicon.ico', redirect))).status, 404);
  assert.equal((await fetch(`${redirect}?state=wrong&error=access_denied`)).status, 400);
  assert.equal((await person.begin('cf')).url, url);

  const denial = { state, error: 'access_denied', error_description: '<b>Ask an admin</b>' };
  const page = await (await fetch(`${redirect}?${new URLSearchParams(denial)}`)).text();
  assert.match(page, /Not signed in[^]*&lt;b>Ask an admin/);
  const { stage } = await person.send('AwaitSignIn', { server: 'cf' });
  assert.match(stage.message, /access_denied \(<b>Ask an admin/);
});

test('consent may outlast every connection timeout, but not the time for a sign-in', async (t) => {
  const entry = () => ({ timeout: 0.5, maxTimeout: 0.5, idleTimeout: 0.1 });
  const { box, person } = await setUp(t, { names: ['cf', 'late'], entry });
  assert.equal(person.link.snapshot.preferences.signInTimeout, 600);
  const { url } = await person.begin('cf');

  box.writeSettings({ preferences: { signInTimeout: 1 } });
  await person.link.until(({ preferences }) => preferences.signInTimeout === 1);
  await person.begin('late');
  const { stage } = await person.send('AwaitSignIn', { server: 'late' });
  assert.match(stage.message, /not finished in time/);
  assert.match((await visit(url)).text, /cf now uses work@example\.com/);
});

test('the trace has each step of the last attempt, and no secret', async (t) => {
  const entry = ({ http }) => ({ url: `${http.url}?key=hunter2` });
  const registration = { client_secret: 'hush', token_endpoint_auth_method: 'client_secret_post' };
  const secrets = ['hunter2', 'hush'];
  const sendTokens = (response, tokens) => {
    secrets.push(tokens.access_token, tokens.refresh_token);
    sendJson(response, tokens);
  };
  const { provider, person } = await signedIn(t, { entry, registration, sendTokens });
  await person.send('CancelSignIn', { server: 'cf' });
  const trace = await person.send('ReadSignInTrace', { server: 'cf' });
  assert.deepEqual(
    trace.map(({ url, ok }) => ok && url && new URL(url).pathname),
    [
      '/.well-known/oauth-protected-resource',
      '/.well-known/oauth-authorization-server',
      ...['/register', '/authorize', '/callback', '/token', '/userinfo', null],
    ],
  );
  const [{ code, code_verifier }] = provider.seen('/token');
  for (const secret of [...secrets, code, code_verifier, provider.seen('/authorize')[0].state]) {
    assert.ok(!JSON.stringify(trace).includes(secret), secret);
  }
});
