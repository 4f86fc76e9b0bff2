import { test } from 'vitest';
import { runKillLoop } from './kill-loop.js';

const rounds = Number(process.env.KILL_ROUNDS ?? 16);
const seed = Number(process.env.KILL_SEED ?? 2);

test(
  `${rounds} SIGKILLs, half of them as a flush starts, lose nothing (seed ${seed})`,
  { timeout: rounds * 60_000 },
  () => runKillLoop({ seed, rounds, valueBytes: 48 * 1024, awaitsFlush: (round) => round % 2 === 1 }),
);
