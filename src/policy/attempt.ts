/** One attempt of a function that `createPolicy` wraps, and what its result means. */
import { outcomeOfError, outcomeOfStatus } from './classification.js';
import { CANCELLED, type Outcome, SUCCESS } from './outcome.js';

/** What the wrapped function is told about its attempt. */
export interface Attempt {
  /** From 1. */
  readonly attempt: number;
  /** Fires on a timeout, at the deadline, or when the caller aborts. It never fires after a result. */
  readonly signal: AbortSignal;
}

export type AttemptResult<T = unknown> = { readonly value: T } | { readonly error: unknown };

/** An AbortSignal costs several times the rest of a call, so it is made only when the function reads it. */
export class LazyAttempt implements Attempt {
  #controller: AbortController | undefined;

  constructor(readonly attempt: number) {}

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    this.#controller ??= new AbortController();
    this.#controller.abort(reason);
  }
}

export function outcomeOfResult(result: AttemptResult): Outcome {
  if ('error' in result) return isBug(result.error) ? CANCELLED : outcomeOfError(result.error, Date.now);
  const { value } = result;
  return isResponse(value)
    ? outcomeOfStatus(value.status, (name) => value.headers.get(name), Date.now)
    : SUCCESS;
}

/** Running a bug again does not mend it, and the dependency is not to blame. `fetch` fails with a TypeError too. */
function isBug(error: unknown): boolean {
  if (!(error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError))
    return false;
  const isNetwork = /^(?:fetch failed|failed to fetch|terminated|network)/i.test(error.message);
  return (
    !isNetwork &&
    (error.cause === undefined || (error.cause as { code?: unknown })?.code === 'ERR_INVALID_URL')
  );
}

/** Frees the connection behind a response that nobody will read. */
export function discard(result: AttemptResult): void {
  if ('value' in result && isResponse(result.value)) result.value.body?.cancel?.().catch(() => {});
}

/** By tag, so that a Response from any copy of undici counts. */
export function isResponse(value: unknown): value is Response {
  return (
    typeof value === 'object' &&
    (value as Record<symbol, unknown> | null)?.[Symbol.toStringTag] === 'Response'
  );
}
