import { test } from 'vitest';
import { checkChaos } from './chaos.js';
import { seededWindowJob } from './seeded-jobs.js';

test('fifty kills each of worker and server, and a zombie, change nothing', () =>
  checkChaos({ kills: 50, zombies: 2, seed: 20_501 }));

test('twenty kills each change no window, and lose no waiting record', () =>
  checkChaos({ kills: 20, zombies: 2, seed: 20_502, jobOf: seededWindowJob }));
