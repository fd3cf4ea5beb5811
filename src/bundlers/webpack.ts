import { plugin } from './plugin.js';

/** A webpack plugin that builds the agent into the bundle, starts it first, and shows it the bundled drivers. */
function stormgauge(): { apply(compiler: unknown): void } {
  return plugin.webpack(undefined);
}
stormgauge.default = stormgauge;

export = stormgauge;
