/** Calls a running collector's JSON API for a command. */
import { messageOf } from '../agent/warn.js';
import type { ErrorAnswer } from '../collector/api-types.js';
import { OPAMP_PATH } from '../conventions/control/opamp.js';
import { UsageError } from '../conventions/usage-error.js';
import { variable } from './variable.js';

const DEFAULT_URL = 'http://127.0.0.1:4318';
const ANSWER_WITHIN_MS = 10_000;

type Query = Record<string, string | number | undefined>;

export class CollectorApi {
  private readonly base: string;

  /** No flag gives the token, since other users of the machine can read a command line. */
  constructor(
    given: string | undefined,
    private readonly token = variable('STORMGAUGE_CONTROL_TOKEN') ?? variable('STORMGAUGE_READ_TOKEN'),
  ) {
    const written = given ?? variable('STORMGAUGE_CONTROL_URL') ?? DEFAULT_URL;
    const address = written.includes('://') ? written.replace(/^ws/i, 'http') : `http://${written}`;
    if (!/^https?:/i.test(address) || !URL.canParse(address))
      throw new UsageError(
        `${given ? '--collector' : 'STORMGAUGE_CONTROL_URL'} is not an address, such as ${DEFAULT_URL}.`,
      );
    const { origin, pathname } = new URL(address);
    this.base = origin + pathname.replace(/\/+$/, '').replace(OPAMP_PATH, '');
  }

  get<Answer>(path: string, query: Query = {}): Promise<Answer> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    return this.call('GET', `${path}?${new URLSearchParams(given as [string, string][])}`);
  }

  async call<Answer>(method: string, path: string, body?: object): Promise<Answer> {
    const response = await fetch(`${this.base}/api/v1/${path}`, {
      method,
      headers: {
        ...(this.token && { authorization: `Bearer ${this.token}` }),
        ...(body && { 'content-type': 'application/json' }),
      },
      body: body ? JSON.stringify(body) : null,
      // Following a redirect turns a POST into a GET, so giving an order would list the orders and seem to succeed.
      redirect: 'manual',
      signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
    }).catch((error: Error) => {
      throw new UsageError(
        `${this.base} does not answer: ${messageOf(error.cause ?? error)}. Name the collector with --collector.`,
      );
    });
    const answer = await response.json().catch(() => undefined);
    if (response.ok && answer) return answer as Answer;
    if (response.status === 401) {
      const wanted = `STORMGAUGE_CONTROL_TOKEN${method === 'GET' ? ' or STORMGAUGE_READ_TOKEN' : ''}`;
      const problem = this.token ? 'does not accept the token' : 'needs a token';
      throw new UsageError(`${this.base} ${problem}. Set ${wanted} to the collector's.`);
    }
    throw new UsageError(
      (answer as Partial<ErrorAnswer> | undefined)?.error?.toString() ??
        `${this.base} answered ${response.status}, and not as a stormgauge collector does.`,
    );
  }
}
