import { plugin } from './plugin.js';

/** An esbuild plugin that builds the agent into the bundle, starts it first, and shows it the bundled drivers. */
function stormgauge(): { name: string; setup(build: unknown): void | Promise<void> } {
  return plugin.esbuild(undefined);
}
stormgauge.default = stormgauge;

export = stormgauge;
