// Every client and server that the agent hooks. An adapter translates; it holds no policy.
import { contain } from './faults.js';

const ADAPTERS: Record<string, () => void> = {};

export function installAdapters(): void {
  for (const [name, install] of Object.entries(ADAPTERS)) contain(name, install);
}
