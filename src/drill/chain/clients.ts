/** Resolves on success, and rejects once it has given up. */
type ChainClient = (url: string) => Promise<unknown>;

export const ATTEMPT_TIMEOUT_MS = 1000;
export const WAITS_MS = [100, 200, 400];

export async function fetchOnce(url: string): Promise<void> {
  const response = await fetch(url, { signal: AbortSignal.timeout(ATTEMPT_TIMEOUT_MS) });
  await response.text();
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
}

const CLIENTS = {
  'p-retry': async () => {
    const { default: pRetry } = await import('p-retry');
    return (url) => pRetry(() => fetchOnce(url), { retries: WAITS_MS.length, minTimeout: WAITS_MS[0] });
  },
  'axios-retry': async () => {
    const { default: axios } = await import('axios');
    const { default: axiosRetry } = await import('axios-retry');
    const client = axios.create({ timeout: ATTEMPT_TIMEOUT_MS });
    axiosRetry(client, {
      retries: WAITS_MS.length,
      retryDelay: (retry) => WAITS_MS[retry - 1] ?? 0,
      retryCondition: () => true,
      shouldResetTimeout: true,
    });
    return (url) => client.get(url);
  },
} satisfies Record<string, () => Promise<ChainClient>>;

/** A library by name, or the file URL of a module that exports `client`. */
export type ClientName = keyof typeof CLIENTS | `file:${string}`;

export async function loadClient(name: ClientName): Promise<ChainClient> {
  if (name in CLIENTS) return CLIENTS[name as keyof typeof CLIENTS]();
  return ((await import(name)) as { client: ChainClient }).client;
}
