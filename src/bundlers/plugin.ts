// One plugin for esbuild, webpack and Vite. It starts the agent ahead of each entry, and shows it the bundled drivers.
// This code runs only from the agent's package, in its `bundlers` folder.
import { join, normalize } from 'node:path';
import { createUnplugin, type UnpluginOptions } from 'unplugin';
import { AGENT_FILE, embeddedAgent } from './embed.js';
import { rewrite } from './rewrite.js';

const FOLDER = join(__dirname, '..');
const REGISTER = join(FOLDER, 'register.js');
/** esbuild's filters are Go's regular expressions, so this one keeps to what both languages read. */
const CANDIDATES = /node_modules.*\.[cm]?js$|stormgauge\.js$/;

function notForNode(setting: string): Error {
  return new Error(
    `The stormgauge plugin is for a bundle that Node runs. Set ${setting}, or remove the plugin.`,
  );
}

const FOR_SERVER_BUILDS: UnpluginOptions['vite'] = {
  apply: 'build',
  applyToEnvironment: ({ config }) => config.consumer === 'server',
};

const showDrivers: UnpluginOptions = {
  name: 'stormgauge',
  enforce: 'pre',
  transform: {
    filter: { id: CANDIDATES },
    handler(code, path) {
      const isAgent = normalize(path) === join(FOLDER, AGENT_FILE);
      const changed = isAgent ? embeddedAgent(FOLDER) : rewrite(code, path, REGISTER);
      return changed === undefined ? undefined : { code: changed, map: null };
    },
  },
  esbuild: { onLoadFilter: CANDIDATES },
  vite: FOR_SERVER_BUILDS,
};

const startAgent: UnpluginOptions = {
  name: 'stormgauge-start',
  esbuild: {
    config(options) {
      if (options.platform !== 'node' || !options.bundle)
        throw notForNode("platform: 'node' and bundle: true");
      options.inject = [REGISTER, ...(options.inject ?? [])];
    },
  },
  webpack(compiler) {
    compiler.hooks.initialize.tap('stormgauge', () => {
      if (!compiler.options.externalsPresets.node) throw notForNode("target: 'node'");
    });
    // An entry with no name goes in front of every other.
    new compiler.webpack.EntryPlugin(compiler.context, REGISTER, { name: undefined }).apply(compiler);
  },
  vite: {
    ...FOR_SERVER_BUILDS,
    transform(code, path) {
      if (!this.getModuleInfo(path)?.isEntry) return undefined;
      const start = `import ${JSON.stringify(REGISTER)};`;
      return { code: code.replace(/^(?:#!.*\n)?/, (shebang) => shebang + start), map: null };
    },
  },
};

export const plugin = createUnplugin<undefined>(() => [showDrivers, startAgent]);
