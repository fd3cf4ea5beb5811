import { UsageError } from '../../conventions/usage-error.js';

/** One line of the diagnosis. The message of a warning or a failure says what to do. */
export interface Check {
  readonly result: 'ok' | 'warn' | 'fail';
  readonly message: string;
}

export const ok = (message: string): Check => ({ result: 'ok', message });
export const warn = (message: string): Check => ({ result: 'warn', message });
export const fail = (message: string): Check => ({ result: 'fail', message });

export const ANSWER_WITHIN_MS = 5000;

/** Takes a URL, `host:port`, or a port on this machine. */
export function parseAddress(text: string, source: string): URL {
  const address = text.replace(/^\d+$/, '127.0.0.1:$&');
  const url = URL.parse(address.includes('://') ? address : `http://${address}`);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new UsageError(`${source} is not an address. Give a port, host:port, or an http or https URL.`);
}
