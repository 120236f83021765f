// Repeating a measurement, and summing it up.

export const range = (count) => Array.from({ length: count }, (_, index) => index);

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** How long `work` takes, in milliseconds. */
export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function medianOf(rounds, measure) {
  const figures = [];
  for (const round of range(rounds)) figures.push(await measure(round));
  return median(figures);
}

/** Measures each of `subjects` in turn, so that a busy moment costs them alike. */
export async function inTurn(rounds, subjects, measure) {
  const figures = Object.fromEntries(Object.keys(subjects).map((name) => [name, []]));
  for (const round of range(rounds)) {
    for (const name in subjects) figures[name][round] = await measure(subjects[name]);
  }
  return figures;
}
