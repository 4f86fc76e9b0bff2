import { test } from 'vitest';
import { checkChaos } from './chaos.js';
import { seededWindowJob } from './seeded-jobs.js';

test('kills of the worker and the server, and a zombie, change nothing', () =>
  checkChaos({ kills: 2, zombies: 1, seed: 2021 }));

test('kills and a zombie change no window, and lose no waiting record', () =>
  checkChaos({ kills: 2, zombies: 1, seed: 2022, jobOf: seededWindowJob }));
