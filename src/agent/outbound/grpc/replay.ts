// The status that a denied gRPC call ends with: the one that the dependency has just given.
import type { DeniedError } from '../../../policy/denied-error.js';
import { Answers, DENIED_HEADER, isWitnessed, markDenied } from '../answers.js';
import type { Try } from '../try.js';
import { CODE, type GrpcStatus, type Metadata, NOT_CONNECTED, nameOfCode } from './status.js';

export const grpcFailures = new Answers<GrpcStatus>();

/** `empty` is new metadata of the application's own copy of grpc-js, which copies a status's fields to its error. */
export function replayFor(tried: Try, denial: DeniedError, empty: Metadata): GrpcStatus {
  const { code, details, metadata } = grpcFailures.toRepeat(tried, (recent) => anonymise(recent, empty)) ?? {
    code: denial.reason === 'deadline' ? CODE.deadlineExceeded : CODE.unavailable,
    details: denial.message,
  };
  const trailers = metadata?.clone() ?? empty;
  trailers.set(DENIED_HEADER, denial.reason);
  return markDenied({ code, details, metadata: trailers }, denial);
}

function anonymise(recent: readonly [GrpcStatus, ...GrpcStatus[]], metadata: Metadata): GrpcStatus {
  const [{ code, details, metadata: given }] = recent;
  const textOf = (value: string | Buffer | undefined) => value?.toString('hex');
  for (const [name, value] of Object.entries(given?.getMap() ?? {}))
    if (
      name !== 'set-cookie' &&
      isWitnessed(recent, (each) => textOf(each.metadata?.get(name)[0]) === textOf(value))
    )
      metadata.set(name, value);
  const isShared = NOT_CONNECTED.test(details) || isWitnessed(recent, (each) => each.details === details);
  return { code, details: isShared ? details : nameOfCode(code), metadata };
}
