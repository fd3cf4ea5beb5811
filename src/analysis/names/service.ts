/** Stands for everything past a limit. */
export const OTHER = '(other)';
/** The caller of a server span that has no client span. */
export const UNTRACED = '(untraced)';

const MAX_ENDPOINTS = 2000;

/** One operation of one service. Each exists once, so they are compared by identity. */
export interface Endpoint {
  readonly service: Service;
  /** Empty while unknown. */
  readonly operation: string;
  /** A traced service has been seen to call it, so a request here whose parent span is missing is not a user's. */
  called: boolean;
  usedAtMs: number;
}

/** Where a service runs. Either part may be empty. */
export interface ServiceScope {
  readonly namespace: string;
  readonly environment: string;
}

export const NO_SCOPE: ServiceScope = { namespace: '', environment: '' };

/** A node of the graph: a traced service, a callee known only by name or address, or a queue. */
export class Service {
  /** What people are shown: the plain name, with as much of the scope as tells it from its namesakes. */
  name: string;
  /** Whether it has sent spans, and is not only the name of a callee. */
  traced = false;
  /** Set on a queue: its `messaging.system`, which may be empty. */
  queueSystem: string | null = null;
  readonly endpoints = new Map<string, Endpoint>();

  constructor(
    readonly id: number,
    readonly plainName: string,
    public scope: ServiceScope,
  ) {
    this.name = plainName;
  }

  /** Whether it is under `MAX_ENDPOINTS`, so that another operation can be added. */
  get hasRoom(): boolean {
    return this.endpoints.size < MAX_ENDPOINTS;
  }

  endpoint(operation: string): Endpoint {
    let endpoint = this.endpoints.get(operation);
    if (!endpoint) {
      endpoint = { service: this, operation, called: false, usedAtMs: -Infinity };
      this.endpoints.set(operation, endpoint);
    }
    return endpoint;
  }
}
