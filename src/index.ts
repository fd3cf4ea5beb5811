export type { Attempt, Decision } from './policy/call.js';
export {
  type CreatePolicyOptions,
  createPolicy,
  type ExecuteOptions,
  type Policy,
} from './policy/create-policy.js';
export { DeniedError } from './policy/denied-error.js';
export type { Outcome } from './policy/outcome.js';
