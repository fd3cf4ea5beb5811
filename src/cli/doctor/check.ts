import { UsageError } from '../usage-error.js';

/** One line of the diagnosis. Anything but `ok` says what to do. */
export interface Check {
  readonly subject: 'environment' | 'configuration' | 'clients' | 'collector' | 'agent';
  readonly result: 'ok' | 'warn' | 'fail';
  readonly message: string;
}

export function checksOn(subject: Check['subject']) {
  return (result: Check['result'], message: string): Check => ({ subject, result, message });
}

export const ANSWER_WITHIN_MS = 5000;

/** Takes a URL, `host:port`, or a port on this machine. */
export function parseAddress(text: string, source: string): URL {
  const full = /^\d+$/.test(text)
    ? `http://127.0.0.1:${text}`
    : text.includes('://')
      ? text
      : `http://${text}`;
  if (!URL.canParse(full) || !/^https?:/i.test(full))
    throw new UsageError(`${source} is not an address. Give a port, host:port, or an http or https URL.`);
  return new URL(full);
}

/** With no credentials and no query. */
export function printable({ origin, pathname }: URL): string {
  return pathname === '/' ? origin : origin + pathname;
}

export function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}
