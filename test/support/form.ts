/** EBBSTORE_PROVE=long chooses the long form of the crash tests and the fuzzers, and EBBSTORE_SEED another seed. */
const isLong = process.env.EBBSTORE_PROVE === 'long';

export const SEED = Number(process.env.EBBSTORE_SEED ?? 1);

export const byForm = <T>(short: T, long: T): T => (isLong ? long : short);

export const FORM_TIMEOUT = { timeout: byForm(300_000, 6 * 3_600_000) };

/** Settings for fast-check, with a hundred times the runs in the long form. */
export const fuzzing = (runs: number) => ({ seed: SEED, numRuns: byForm(runs, 100 * runs) });
