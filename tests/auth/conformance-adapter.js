// The client that the conformance suite starts. It plays the person, and a real host does the rest.

import { visit } from '../fixtures/oauth/browser.js';
import { MODERN, sandbox } from '../support/index.js';

/** A person's patience is not what limits the sign-ins. */
const MOST_SIGN_INS = 10;

const url = process.argv.at(-1);
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT = '{}' } = process.env;
const context = JSON.parse(MCP_CONFORMANCE_CONTEXT);
const server = 'suite';
// On a busy machine a slow answer to the probe would look like an older server.
const protocol = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION === MODERN ? MODERN : undefined;

// Extensions that Keyrack lacks, and that are not scored.
if (/dpop|wif|enterprise/.test(scenario)) process.exit(1);

const oauth = {
  clientId: context.client_id,
  clientSecret: context.client_secret,
  privateKey: context.private_key_pem,
  issuer: context.issuer,
  grant: scenario.includes('client-credentials') ? 'client_credentials' : undefined,
  clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
  redirectPort: 0,
};
const cleanups = [];
const box = await sandbox(
  { after: (cleanup) => cleanups.push(cleanup) },
  { servers: { [server]: { type: 'http', url, protocol, oauth } } },
);
try {
  const link = await box.serve({ role: 'panel' });
  acceptForms(link);
  for (let signIns = 0; signIns < MOST_SIGN_INS; signIns++) {
    await link.send('AwaitServer', { server });
    await useEverything(link).catch((error) => console.error(error.message));
    if (!(await signIn(link))) break;
  }
} finally {
  for (const cleanup of cleanups) await cleanup();
}
process.exit();

/** Gives whether a sign-in was needed, and worked. */
async function signIn(link) {
  const view = await link.send('SignIn', { server, mode: 'if-needed' });
  if (!view) return false;
  if (view.url) await visit(view.url);
  const { stage } = await link.send('AwaitSignIn', { server });
  console.error(stage);
  return stage.is === 'done';
}

async function useEverything(link) {
  const tools = await link.send('ListTools', { server });
  const calls =
    context.toolCalls ?? tools.map((it) => ({ name: it.tool, arguments: fill(it, tools) }));
  const call = ({ name, arguments: args }) => link.call(`mcp__${server}__${name}`, args);
  const { resources, prompts, server: view } = await link.send('ShowServer', { server });
  const outcomes = await Promise.allSettled([
    ...calls.map(call),
    ...resources.map(({ uri }) => link.send('ReadResource', { server, uri })),
    ...prompts.map(({ name }) => link.send('GetPrompt', { server, name, arguments: {} })),
  ]);
  console.error(
    view.status,
    view.error,
    JSON.stringify(outcomes.map((it) => it.value ?? it.reason.message)),
  );
}

/** A value for each required argument. An argument called `schema` gets another tool's schema. */
function fill({ tool, inputSchema: { properties = {}, required = [] } }, tools) {
  const schema = tools.find((other) => other.tool !== tool)?.inputSchema;
  const samples = { string: 'text', number: 2, integer: 2, boolean: true, object: {}, array: [] };
  const sample = (name) => (name === 'schema' ? schema : samples[properties[name]?.type]);
  return Object.fromEntries(required.map((name) => [name, sample(name)]));
}

/** Submits each form untouched, so that Keyrack must fill in the defaults. */
async function acceptForms(link) {
  const answered = new Set();
  for (;;) {
    const isNew = ({ id }) => !answered.has(id);
    const { id } = await link.until(({ questions }) => questions.find(isNew));
    answered.add(id);
    await link.send('AnswerQuestion', { id, action: 'accept', content: {} });
  }
}
