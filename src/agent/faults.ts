// A fault inside the agent must cost its host nothing: the call goes through, and the fault is logged once and counted.
import { messageOf, warnOnce } from './warn.js';

export const faultsByHook = new Map<string, number>();

/** Code that runs for every request calls this from a `catch` of its own, since `contain` costs a closure. */
export function reportFault(hook: string, error: unknown): undefined {
  faultsByHook.set(hook, (faultsByHook.get(hook) ?? 0) + 1);
  warnOnce(
    `fault:${hook}`,
    `fault in the ${hook} hook: ${messageOf(error)}. The call went through; ` +
      'stormgauge_agent_faults_total counts any further ones.',
  );
}

/** Runs the agent's own code, never the application's. A fault gives `undefined`. */
export function contain<T>(hook: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return reportFault(hook, error);
  }
}
