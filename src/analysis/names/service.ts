import type { Site } from './site.js';

/** Stands for everything past a limit. */
export const OTHER = '(other)';
/** The caller of a server span that has no client span. */
export const UNTRACED = '(untraced)';

/** One operation of one service. Each exists once, so they are compared by identity. */
export interface Endpoint {
  readonly service: Service;
  /** Empty while unknown. */
  readonly operation: string;
  /** A trace has shown a traced caller, so a request whose parent has not arrived is not taken for a user's. */
  called: boolean;
  usedAtMs: number;
}

/** The sites of one service and one kind of span, by operation and then by peer. */
export interface SiteIndex {
  count: number;
  readonly byOperation: Map<string, Map<string, Site[]>>;
}

export class Service {
  readonly endpoints = new Map<string, Endpoint>();
  readonly sites = new Map<string, SiteIndex>();

  constructor(
    readonly name: string,
    /** Whether it has sent spans, and is not only the name of a callee. */
    public traced: boolean,
  ) {}

  endpoint(operation: string): Endpoint {
    let endpoint = this.endpoints.get(operation);
    if (!endpoint) {
      endpoint = { service: this, operation, called: false, usedAtMs: -Infinity };
      this.endpoints.set(operation, endpoint);
    }
    return endpoint;
  }
}
