import { expect, it } from 'vitest';
import { FAULTS, keepsThePromise } from '../support/everyday-faults.js';
import { modelled } from '../support/everyday-model.js';

const SEEDS = 8;

it.each(Object.keys(FAULTS))('%s: users succeed as often as with no agent, for no more load', (name) => {
  const [bare, guarded] = [false, true].map((isProtected) => modelled(FAULTS[name], isProtected, SEEDS));
  const shown = JSON.stringify([bare, guarded], ['success', 'load']);
  expect(keepsThePromise(bare, guarded), shown).toBe(true);
});
