// One request to the collector's API.
import type { ErrorAnswer } from '../../collector/api-types.js';

const TIMEOUT_MS = 8000;

export interface Problem {
  kind: 'disconnected' | 'unauthorized' | 'forbidden' | 'not-found' | 'refused';
  /** The collector's own words, if it gave any. */
  reason?: string;
}

export type ApiResult<Answer> = { answer: Answer; problem?: never } | { answer?: never; problem: Problem };

/** Where the page is served, with any path prefix and without credentials, which `fetch` refuses. */
export const pageUrl = () => location.origin + location.pathname;

function kindOf(status: number): Problem['kind'] {
  if (status === 401) return 'unauthorized';
  if (status === 403) return 'forbidden';
  // 414 and 431 refuse an id as too long, so nothing can have that id.
  if ([404, 414, 431].includes(status)) return 'not-found';
  return [502, 503, 504].includes(status) ? 'disconnected' : 'refused';
}

export async function request<Answer>(path: string, init: RequestInit = {}): Promise<ApiResult<Answer>> {
  try {
    const url = new URL(`api/v1/${path}`, pageUrl());
    const response = await fetch(url, {
      cache: 'no-store',
      signal: AbortSignal.timeout(TIMEOUT_MS),
      ...init,
    });
    if (response.ok) return { answer: response.status === 204 ? {} : await response.json() };
    // A proxy's error page is not JSON.
    const body: Partial<ErrorAnswer> = await response.json().catch(() => ({}));
    return { problem: { kind: kindOf(response.status), reason: body.error ?? `HTTP ${response.status}` } };
  } catch {
    return { problem: { kind: 'disconnected' } };
  }
}
