import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { TestServer } from '../support/server.js';
import { ContractDriver } from './contract-driver.js';
import { loadScenarios, runScenario } from './scenario.js';

let server: TestServer;
let runs = 0;

beforeAll(async () => {
  server = await TestServer.start();
});
afterAll(() => server.dispose());

function run(scenario) {
  const driver = new ContractDriver(server);
  onTestFinished(() => driver.close());
  return runScenario(scenario, driver, `run${runs++}`);
}

describe.each(loadScenarios())('%s', (_file, scenarios) => {
  for (const scenario of scenarios) test(scenario.name, () => run(scenario));
});

test.each([
  { do: 'get', want: 'b' },
  { do: 'get', want: null },
  { do: 'get', error: 'WRONG_KIND' },
  { do: 'inspect', want: { timestamp: 1 } },
  { do: 'scan', want: [] },
  { do: 'put', value: 'b', ifAbsent: true },
  { do: 'batch', steps: [{ do: 'get', want: 'b' }] },
  { do: 'expect', value: 'b' },
])('the runner fails the false step %j', (step) => {
  const steps = [{ do: 'put', value: 'a' }, step];
  return expect(run({ states: { s: {} }, steps })).rejects.toThrow('Step 2');
});
