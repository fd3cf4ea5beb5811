// Libraries write on the errors that they are given, so each denial gets a copy of the error that it repeats.

const DEEPEST_CAUSE = 5;

/** What Node says of a connection that failed. It describes the dependency, and nothing of the request. */
const ABOUT_CONNECTION = new Set<PropertyKey>([
  'name',
  'code',
  'errno',
  'syscall',
  'address',
  'port',
  'hostname',
]);

/** A new error with the same class, message, stack and fields. Its causes are copied too. */
export function copyError<Failure>(error: Failure): Failure {
  return copy(error, undefined, 0);
}

let lastSystemError: Error | undefined;

/**
 * A copy to keep, which must itself be copied for the application. Reading an error's stack takes tens of microseconds,
 * so a system error that is like the last one, such as the same refused connection, shares that one's copy.
 */
export function keptCopy(error: unknown): unknown {
  if (!(error instanceof Error && 'syscall' in error)) return copyError(error);
  if (!Object.keys(error).every((key) => ABOUT_CONNECTION.has(key))) return copyError(error);
  if (lastSystemError?.message !== error.message) lastSystemError = copyError(error);
  return lastSystemError;
}

/**
 * A copy for another caller: the class, the code and the address, and no other field. The message is kept if the
 * system wrote it, or if `isMessageShared` because several different requests got it.
 */
export function anonymousCopy<Failure>(error: Failure, isMessageShared: boolean): Failure {
  const isKept: Filter = (key, owner) =>
    key === 'message' ? isMessageShared || 'syscall' in owner : ABOUT_CONNECTION.has(key);
  return copy(error, isKept, 0);
}

type Filter = (key: PropertyKey, owner: Error) => boolean;

/** With no `isKept`, every field is. */
function copy<Failure>(error: Failure, isKept: Filter | undefined, depth: number): Failure {
  if (!(error instanceof Error) || depth > DEEPEST_CAUSE) return error;
  const keeps = (key: PropertyKey) => !isKept || isKept(key, error);
  const { name, code } = error as NodeJS.ErrnoException;
  const message = keeps('message') ? error.message : typeof code === 'string' ? code : name;
  // Only the constructors make what `util.types.isNativeError` and DOMException's getters accept.
  const made = withoutStack(() =>
    error instanceof DOMException ? new DOMException(message, name) : new Error(message),
  );
  Object.setPrototypeOf(made, Object.getPrototypeOf(error));
  const copyCause = (cause: unknown) =>
    cause instanceof Error || keeps('cause') ? copy(cause, isKept, depth + 1) : undefined;
  for (const key of Reflect.ownKeys(error)) {
    let value: unknown;
    if (key === 'cause') value = copyCause(error.cause);
    else if (key === 'errors' && error instanceof AggregateError) value = error.errors.map(copyCause);
    else if (keeps(key)) value = Reflect.get(error, key);
    else continue;
    const enumerable = Object.prototype.propertyIsEnumerable.call(error, key);
    // An assignment is several times as fast, but would run an inherited setter, and always makes an enumerable field.
    if (key === 'stack' || (enumerable && !(key in made)))
      (made as unknown as Record<PropertyKey, unknown>)[key] = value;
    else Object.defineProperty(made, key, { value, enumerable, writable: true, configurable: true });
  }
  return made as Failure;
}

/** The stack of an error that the agent makes would show only its own frames, and costs more than the rest of a denial. */
export function withoutStack<T>(makeError: () => T): T {
  const { stackTraceLimit } = Error;
  // `Reflect.set` does not throw under `--frozen-intrinsics`.
  Reflect.set(Error, 'stackTraceLimit', 0);
  try {
    return makeError();
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}
