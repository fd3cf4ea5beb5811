/** What every kind of receiver has in common, and how its secrets are read. */
import { unescape as decode } from 'node:querystring';
import { z } from 'zod';
import type { Signature } from '../api-types.js';
import { SetupError } from '../setup-error.js';
import type { Alert } from './alert.js';

interface ReceiverEndpoint {
  /** It may be a secret in itself. */
  url: URL;
  headers: Record<string, string>;
}

/** One HTTP request with a JSON body. */
export interface ReceiverRequest extends ReceiverEndpoint {
  /** POST by default. */
  method?: 'POST' | 'PUT' | 'PATCH';
  body: unknown;
}

export interface RateLimit {
  requests: number;
  perMs: number;
}

interface MessageContext {
  receiver: string;
  externalUrl: string;
  nowMs: number;
  /** The receiver refused the full message, so send only what it requires. */
  minimal: boolean;
  /** The receiver has this alert already, and only its figures are new. */
  isUpdate: boolean;
}

export interface ReceiverProtocol {
  /** What to send for one notification, in order. */
  requests(alerts: Alert[], context: MessageContext): ReceiverRequest[];
  /** The request that says who has taken the alert on, if the receiver has a use for that. */
  acknowledge?(alert: Alert, acknowledgement: Signature): ReceiverRequest;
  rateLimit?: RateLimit;
  /** Set if the receiver cannot change an alert in place, so that an update would read as a new one. */
  skipsUpdates?: boolean;
  /** Set if the receiver forgets alerts that it is not reminded of. */
  repeatMs?: number;
}

export type Environment = Record<string, string | undefined>;

export const variable = z
  .string()
  .regex(
    /^[A-Z_][A-Z\d_]*$/,
    'expected the name of an environment variable, in capitals, and not the secret itself',
  );

const commonFields = {
  /** Shown in logs and metrics. Undelivered alerts are stored under it. */
  name: z
    .string()
    .regex(/^[\w.-]{1,64}$/, 'expected up to 64 letters, digits, dots, dashes or underscores')
    .optional(),
  minSeverity: z.enum(['warning', 'critical']).default('warning'),
};

export const addressFields = {
  url: z.url({ protocol: /^https?$/, error: 'expected an http:// or https:// URL' }).optional(),
  urlEnv: variable.optional(),
  /** Holds a bearer token. */
  tokenEnv: variable.optional(),
};

/** Defines a kind of receiver: its `type`, its other keys under `notify.receivers`, and how to speak to it. */
export function receiverKind<Type extends string, Fields extends z.ZodRawShape>(
  type: Type,
  fields: Fields,
  create: (settings: z.output<z.ZodObject<Fields>>, env: Environment) => ReceiverProtocol,
) {
  return { type, schema: z.strictObject({ type: z.literal(type), ...commonFields, ...fields }), create };
}

export function secret(name: string, env: Environment): string {
  const value = env[name]?.trim();
  if (!value) throw new SetupError(`the environment variable ${name} is not set`);
  if (/[^\x20-\x7e]/.test(value))
    throw new SetupError(`the environment variable ${name} must hold one line of ASCII`);
  return value;
}

/** Its errors never quote the URL, which may be a secret. */
export function endpointOf(
  { url: written, urlEnv, tokenEnv }: z.output<z.ZodObject<typeof addressFields>>,
  env: Environment,
): ReceiverEndpoint {
  if ((written === undefined) === (urlEnv === undefined)) throw new SetupError('give either url or urlEnv');
  const text = urlEnv === undefined ? (written ?? '') : secret(urlEnv, env);
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new SetupError(`${urlEnv ?? 'its address'} must be an http:// or https:// URL`);
  const url = new URL(text);
  const headers: ReceiverEndpoint['headers'] = {};
  // Node would do this itself, but throws on a password with a stray `%`.
  if (url.username || url.password) {
    headers.authorization = `Basic ${Buffer.from(decode(`${url.username}:${url.password}`)).toString('base64')}`;
    url.username = '';
    url.password = '';
  }
  if (tokenEnv) headers.authorization = `Bearer ${secret(tokenEnv, env)}`;
  return { url, headers };
}
