// Which client is opening a connection. A socket does not say, so the answer comes from the call stack.
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { overrideOn } from '../../before-call.js';
import { packageOf } from '../../manifest/adapter.js';
import { PACKAGES } from '../../manifest/index.js';
import { HTTP_PACKAGES, TOOL_PACKAGES } from './packages.js';

type Method = (...args: never[]) => unknown;

/** Room for Node's own frames and for two tracers that wrap `connect`. */
const MOST_FRAMES = 30;
const NODES_HTTP = /^node:(?:_http_agent|_http_client|internal\/deps\/undici)/;
const NODE_MODULES = '/node_modules/';

/** The package of a bundle that is calling `net` or `tls` at this moment. */
let bundled: string | undefined;

/**
 * The opener of the connection for which `connect` is running: a package, or a file of the application's as
 * `./dist/server.js`. Nothing for an HTTP request's connection, or for a tool's own.
 */
export function openerOf(connect: Method): string | undefined {
  // A driver whose server is down may connect for every query. It calls `net` itself, so two frames show it.
  const [nearest = ''] = callersIn(filesAbove(connect, 2));
  if (PACKAGES.get(nearest)?.adapter.kind === 'client' && !HTTP_PACKAGES.test(nearest)) return nearest;
  const files = filesAbove(connect, MOST_FRAMES);
  if (files.some((file) => NODES_HTTP.test(file))) return undefined;
  // A tracer is on the stack of every connection that it wraps, so it is the opener only if nothing else is there.
  const opener = callersIn(files).find((name) => !TOOL_PACKAGES.test(name));
  return opener && HTTP_PACKAGES.test(opener) ? undefined : opener;
}

function callersIn(files: string[]): string[] {
  return bundled ? [bundled] : files.filter((file) => !file.startsWith('node:')).map(openerIn);
}

/** Call sites are read in place of the text, which would cost a lookup in source maps for each frame. */
function filesAbove(running: Method, frames: number): string[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const trace: { stack?: NodeJS.CallSite[] } = {};
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = frames;
    Error.captureStackTrace(trace, running);
    return (trace.stack ?? []).flatMap((site) => (mayBeOpening(site) && site.getFileName()) || []);
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

/**
 * Leaves out two kinds of frame. An `async` frame only awaits the result, and did not make the call. A frame of
 * `_http_client` is delivering a response, whose listener may open any connection; only ClientRequest's constructor
 * connects by itself.
 */
function mayBeOpening(site: NodeJS.CallSite): boolean {
  return !site.isAsync() && (site.getFileName() !== 'node:_http_client' || site.isConstructor());
}

function openerIn(location: string): string {
  const file = location.startsWith('file:') ? fileURLToPath(location) : location;
  const [, ...inPackages] = file.replaceAll('\\', '/').split(NODE_MODULES);
  const inPackage = inPackages.at(-1);
  if (inPackage) return packageOf(inPackage);
  const fromHere = relative('.', file);
  return fromHere.startsWith('..') ? file : `./${fromHere}`;
}

/**
 * In a bundle every package has the same file, so the stack cannot tell them apart. The bundler plugin gives a
 * package this view of `node:net` or `node:tls`, which names the package for as long as it is opening a connection.
 */
export function asSeenBy<Module extends object>(name: string, module: Module): Module {
  const naming = (open: Method): Method =>
    new Proxy(open, {
      apply(target, self, args) {
        const outer = bundled;
        bundled = name;
        try {
          return Reflect.apply(target, self, args);
        } finally {
          bundled = outer;
        }
      },
      construct(target, args, subclass) {
        const socket = Reflect.construct(target, args, subclass);
        overrideOn(socket, 'connect', naming(socket.connect));
        return socket;
      },
    });
  return new Proxy(module, {
    get(target, key) {
      const value = Reflect.get(target, key);
      return value && (key === 'connect' || key === 'createConnection' || key === 'Socket')
        ? naming(value as Method)
        : value;
    },
  });
}
