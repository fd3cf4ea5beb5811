import type { AgentMode } from '../../collector/control/api-types.js';

/** How an agent now treats one dependency. */
export function modeOf(dependency: { name: string; mode: AgentMode; retriesStopped: boolean }): string {
  return `${dependency.name}: ${dependency.mode}${dependency.retriesStopped ? ', retries stopped' : ''}`;
}
