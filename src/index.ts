export type { JobOptions } from './agent/inbound/job.js';
export {
  callerSignal,
  flush,
  registerMetrics,
  StormgaugeInstrumentation,
  withScope,
} from './agent/library.js';
export type { Attempt } from './policy/attempt.js';
export {
  type CreatePolicyOptions,
  createPolicy,
  type Policy,
} from './policy/create-policy.js';
export { DeniedError } from './policy/denied-error.js';
export type { Decision, ExecuteOptions } from './policy/execution.js';
export type { Outcome } from './policy/outcome.js';
