// Lets the benchmark use the tests' sandboxes, which end what they start through `after`.

const cleanups = [];

process.once('SIGINT', () => unwind(0).finally(() => process.exit(130)));

/** Scopes may nest, but may not run side by side. */
export async function withScope(work) {
  const depth = cleanups.length;
  try {
    return await work({ after: (cleanup) => cleanups.push(cleanup) });
  } finally {
    await unwind(depth);
  }
}

async function unwind(depth) {
  while (cleanups.length > depth) await cleanups.pop()();
}
