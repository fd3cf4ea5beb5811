// What a running `fetch` shares with the undici requests that it makes.
import type { Outcome } from '../../../policy/outcome.js';
import type { Frame } from '../../frame.js';
import type { HttpResult } from '../http/span.js';
import type { Try } from '../try.js';

export interface Fetching {
  readonly origin: string;
  readonly traceHeaders: Readonly<Record<string, string>> | undefined;
  readonly signalHeaders: Readonly<Record<string, string>> | undefined;
  /** More than one means a redirect, or a dispatcher that retries. */
  requests: number;
  /** Connections outlive the fetch that opened them, and keep its frame. */
  ended: boolean;
  /** The dispatcher is retrying by itself. Ends this attempt as given, and begins the next. */
  handOver(result: HttpResult, outcome: Outcome): Try;
}

export function fetchingIn({ fetching }: Frame): Fetching | undefined {
  return fetching?.ended === false ? (fetching as Fetching) : undefined;
}
