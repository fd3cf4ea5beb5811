import { plugin } from './plugin.js';

/** A Vite plugin that builds the agent into a server build, starts it first, and shows it the bundled drivers. */
function stormgauge(): { name: string }[] {
  return [plugin.vite(undefined)].flat();
}
stormgauge.default = stormgauge;

export = stormgauge;
