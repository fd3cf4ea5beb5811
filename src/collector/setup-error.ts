import { UsageError } from '../conventions/usage-error.js';

/** The collector cannot start as it was asked to. The message says why, and what to do. */
export class SetupError extends UsageError {}
