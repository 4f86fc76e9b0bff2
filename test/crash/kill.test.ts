import { test } from 'vitest';
import { runKillLoop } from './kill-loop.js';

test('after SIGKILL under load, a prefix of the commits is back that holds every acknowledged one', () =>
  runKillLoop({ seed: 1, rounds: 3, valueBytes: 100, awaitsFlush: () => false }));
