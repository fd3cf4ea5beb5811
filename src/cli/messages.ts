/** Warnings and errors, in one style. They go to standard error unwrapped, so that a log can be searched. */

/**
 * Takes out control characters, so that a user's text can neither break the line nor send escape codes to the
 * terminal.
 */
export function inert(text: string): string {
  return text.replace(/\s*[\r\n]\s*/g, ' ').replace(/[\p{Cc}\p{Bidi_Control}]/gu, '\ufffd');
}

export function printWarning(message: string): void {
  process.stderr.write(`warning: ${inert(message)}\n`);
}

/** Each line of the message is one error. */
export function printError(message: string): void {
  for (const line of message.split('\n')) process.stderr.write(`error: ${inert(line)}\n`);
}
