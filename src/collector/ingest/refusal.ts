/** Each way to turn an export away, with the answer that OTLP prescribes on each transport. */
export const REFUSALS = {
  invalid: { http: 400, grpc: 3, result: 'invalid' },
  unauthorized: { http: 401, grpc: 16, result: 'unauthorized' },
  'unknown-host': { http: 403, grpc: 7, result: 'unauthorized' },
  'wrong-method': { http: 405, grpc: 12, result: 'invalid' },
  'too-large': { http: 413, grpc: 8, result: 'too-large' },
  unsupported: { http: 415, grpc: 12, result: 'invalid' },
  fault: { http: 500, grpc: 13, result: 'failed' },
  /** The only kind that senders retry. */
  shed: { http: 503, grpc: 14, result: 'shed' },
} as const;

export const RETRY_AFTER_SECONDS = 1;

/** Not an `Error`: an overloaded collector makes thousands a second, and has no use for their stacks. */
export class Refusal {
  constructor(
    readonly kind: keyof typeof REFUSALS,
    readonly message: string,
    /** The key under `limits` that was passed. */
    readonly limit?: string,
  ) {}
}

/** An export that was taken. Spans without usable ids are left out, and the sender is told. */
export interface Receipt {
  rejectedSpans: number;
  message: string;
}

export const ACCEPTED: Receipt = { rejectedSpans: 0, message: '' };
