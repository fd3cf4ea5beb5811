/**
 * A mistake in what the user gave: a flag, a file or an address. A command prints its message, with no stack, and
 * exits 2.
 */
export class UsageError extends Error {}
