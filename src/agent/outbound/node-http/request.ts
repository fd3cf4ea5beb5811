// Reads a ClientRequest as an `HttpRequest`.
import type { ClientRequest, RequestOptions } from 'node:http';
import type { HeaderReader } from '../../../policy/classification.js';
import { addressOf, type Body, type HttpRequest, pairsOf } from '../http/request.js';

type Pairs = readonly (readonly [name: string, value: unknown])[];

export class NodeHttpRequest implements HttpRequest {
  readonly client = 'node:http';
  readonly method: string;
  readonly scheme: 'http' | 'https';
  readonly host: string;
  readonly port: number;
  readonly path: string;
  readonly header: HeaderReader;
  /** What `body` gives. The exchange sets it, as the application writes. */
  content: Body = undefined;
  /** The request while its headers may still change, and then the headers alone. */
  private source: ClientRequest | Pairs;

  constructor(request: ClientRequest, options: RequestOptions) {
    const { method, path } = request;
    // A request through a forward proxy names its true destination in its path.
    const target = method === 'CONNECT' ? `http://${path}` : path;
    const url = target.startsWith('http') && URL.canParse(target) ? new URL(target) : undefined;
    const address = url && addressOf(url);
    this.method = method;
    this.scheme = request.protocol === 'https:' ? 'https' : 'http';
    this.host = address?.host ?? options.socketPath ?? request.host;
    this.port = address?.port ?? (Number(options.port) || 80);
    this.path = url && method !== 'CONNECT' ? url.pathname + url.search : path;
    this.header = this.readHeader.bind(this);
    // Headers given as a list go straight to the wire, and the request keeps none of them.
    this.source = Array.isArray(options.headers) ? pairsOf(options.headers.flat()) : request;
  }

  headers(): Pairs {
    const { source } = this;
    return isPairs(source) ? source : source.getHeaderNames().map((name) => [name, source.getHeader(name)]);
  }

  body(): Body {
    return this.content;
  }

  /** A failed call is remembered for long, and must not keep its ClientRequest, socket and response alive. */
  detach(): void {
    this.source = this.headers();
  }

  private readHeader(name: string): string | undefined {
    const { source } = this;
    if (!isPairs(source)) return source.getHeader(name)?.toString();
    for (const pair of source)
      if (pair[0].length === name.length && pair[0].toLowerCase() === name) return String(pair[1]);
    return undefined;
  }
}

const isPairs = Array.isArray as (source: unknown) => source is Pairs;
