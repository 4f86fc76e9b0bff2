import { describe, test } from 'vitest';
import { loadScenarios, runScenario } from '../../../../test/scenarios/scenario.js';
import { useServer } from '../fixture.js';
import { TypedDriver } from './typed-driver.js';

const it = useServer();

describe.each(loadScenarios())('%s', (_file, scenarios) => {
  for (const scenario of scenarios) {
    test(scenario.name, async ({ skip, onTestFinished }) => {
      const readsDetails = scenario.steps.some((step) => step.details);
      skip(!readsDetails && (scenario.needs ?? []).includes('contract'), 'A typed client cannot send this.');
      const driver = new TypedDriver(it.client, it.server);
      onTestFinished(() => driver.close());
      await runScenario(scenario, driver, it.name());
    });
  }
});
