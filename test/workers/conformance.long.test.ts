import { test } from 'vitest';
import { checkChaos } from './chaos.js';

test('kills of the worker and the server, and a zombie, change nothing', () =>
  checkChaos({ kills: 2, zombies: 1, seed: 2021 }));
