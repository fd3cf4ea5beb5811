/** A mistake in what the user gave us. It is printed as one message, with no stack, and exits 2. */
export class UsageError extends Error {}
