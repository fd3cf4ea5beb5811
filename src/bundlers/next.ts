// Next.js can leave a package outside its bundle, and then copies it into a standalone build. So nothing is rewritten
// here: the agent and the drivers stay outside, and Node loads them as it does for any service.
import { PACKAGES } from '../agent/manifest/index.js';

interface NextConfig {
  serverExternalPackages?: string[];
  transpilePackages?: string[];
  instrumentationInject?: string[];
}

/**
 * Makes a Next.js server start with the agent, and keeps its drivers where the agent can see them.
 * It takes whatever `next.config.js` may export: an object, a promise of one, or a function that gives either.
 */
export function withStormgauge<Config extends object>(nextConfig: Config = {} as Config): Config {
  if (typeof nextConfig === 'function')
    return (async (...args: unknown[]) =>
      withStormgauge(await Reflect.apply(nextConfig, undefined, args))) as Config;
  if (nextConfig instanceof Promise) return nextConfig.then(withStormgauge) as Config;

  const {
    serverExternalPackages = [],
    transpilePackages = [],
    instrumentationInject = [],
  }: NextConfig = nextConfig;
  // Server frameworks are left out: their adapters only name routes, and Next.js has its own router. So is whatever the
  // user transpiles, since Next.js refuses a package that is both transpiled and external.
  const drivers = [...PACKAGES]
    .filter(([name, { adapter }]) => adapter.kind !== 'server' && !transpilePackages.includes(name))
    .map(([name]) => name);
  return {
    ...nextConfig,
    serverExternalPackages: [...new Set([...serverExternalPackages, 'stormgauge-agent', ...drivers])],
    instrumentationInject: [...new Set(['stormgauge-agent/next-hook', ...instrumentationInject])],
  };
}
