/** gRPC's status codes. */
const GRPC = {
  invalidArgument: 3,
  permissionDenied: 7,
  resourceExhausted: 8,
  unimplemented: 12,
  internal: 13,
  unavailable: 14,
  unauthenticated: 16,
} as const;

/** Each way to turn an export away, with the answer that OTLP prescribes on each transport. */
export const REFUSALS = {
  invalid: { http: 400, grpc: GRPC.invalidArgument, result: 'invalid' },
  unauthorized: { http: 401, grpc: GRPC.unauthenticated, result: 'unauthorized' },
  'unknown-host': { http: 403, grpc: GRPC.permissionDenied, result: 'unauthorized' },
  'wrong-method': { http: 405, grpc: GRPC.unimplemented, result: 'invalid' },
  'too-large': { http: 413, grpc: GRPC.resourceExhausted, result: 'too-large' },
  unsupported: { http: 415, grpc: GRPC.unimplemented, result: 'invalid' },
  fault: { http: 500, grpc: GRPC.internal, result: 'failed' },
  /** Senders retry only these two. The first is our overload, and the second is the sender's slowness. */
  shed: { http: 503, grpc: GRPC.unavailable, result: 'shed' },
  stalled: { http: 503, grpc: GRPC.unavailable, result: 'shed' },
} as const;

export const RETRY_AFTER_SECONDS = 1;

/** Not an `Error`: an overloaded collector makes thousands a second, and has no use for their stacks. */
export class ExportRefusal {
  constructor(
    readonly kind: keyof typeof REFUSALS,
    readonly message: string,
    /** The key under `limits` that was passed. */
    readonly limit?: string,
  ) {}
}

/** An export that was taken. Spans without usable ids are left out, and the sender is told. */
export interface ExportReceipt {
  rejectedSpans: number;
  message: string;
}

export const ACCEPTED: ExportReceipt = { rejectedSpans: 0, message: '' };
