// The headers that tell the next hop how long it has, and that it works for a retry.
import { HEADER } from '../../conventions/headers.js';
import type { Call } from '../../policy/call.js';
import { statedTimeoutMs } from '../../policy/caller.js';

/** `ownMs` is the try's own time limit, and `inheritedMs` what is left of its caller's deadline. */
export function cooperationHeaders(call: Call, attempt: number, ownMs: number, inheritedMs: number) {
  const waitMs = statedTimeoutMs(call.caller, ownMs, inheritedMs);
  const isRetry = attempt > 1 || call.caller?.insideRetry;
  if (!isRetry && waitMs === Infinity) return undefined;
  const headers: Record<string, string> = {};
  if (waitMs < Infinity) headers[HEADER.timeoutMs] = String(Math.max(0, Math.round(waitMs)));
  if (isRetry) headers[HEADER.retry] = '1';
  return headers;
}
