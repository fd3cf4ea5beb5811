// One agent for each thread, however many copies of the package are loaded. This file imports nothing,
// so that STORMGAUGE_MODE=off, or using only the policy engine, loads no more than it.
import type { agent } from './agent.js';

type Agent = typeof agent;

const KEY = Symbol.for('stormgauge.agent');
const holder = globalThis as { [KEY]?: Agent };

/** Undefined under STORMGAUGE_MODE=off. */
export function sharedAgent(): Agent | undefined {
  if (process.env.STORMGAUGE_MODE?.trim().toLowerCase() === 'off') return undefined;
  if (!holder[KEY]) Object.defineProperty(holder, KEY, { value: require('./agent.js').agent });
  return holder[KEY];
}
