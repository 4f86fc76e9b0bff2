import { test } from 'vitest';
import { checkChaos } from './chaos.js';

test('fifty kills each of worker and server, and a zombie, change nothing', () =>
  checkChaos({ kills: 50, zombies: 2, seed: 20_501 }));
