/** What a simulation compares: today, the topology's own variants, and a proposed configuration. */
import { agentSettingsOf } from '../../agent/config/parse.js';
import { type AgentSettings, defaultSettings } from '../../agent/config/settings.js';
import { dependencyOf } from './agents.js';
import type { Variant } from './simulate.js';
import type { Topology } from './topology.js';

const TODAY: Variant = { name: 'today' };

export function variantsOf(topology: Topology, proposal?: Variant): Variant[] {
  const listed = topology.variants?.map((variant) => ({
    ...variant,
    agent: variant.agent && agentSettingsOf(variant.agent, 'protect'),
  }));
  if (proposal) return [...(listed ?? [TODAY]), proposal];
  return listed ?? [TODAY, { name: 'protect, with defaults', agent: defaultSettings('protect') }];
}

/** The settings that will make no difference to the result, although their author would expect one. */
export function ineffectiveSettings(agent: AgentSettings, topology: Topology): string[] {
  const used = Object.keys(topology.services).map((name) => dependencyOf(agent, name, topology));
  const doubts = agent.dependencies
    .filter((dependency) => !used.includes(dependency))
    .map(
      ({ name }) =>
        `the dependency "${name}" matches no service. Name a service after it, or give one its address.`,
    );
  if (![agent, ...agent.dependencies].some(({ mode }) => mode === 'protect'))
    doubts.push(`mode: ${agent.mode} changes nothing. Set mode: protect to see the effect.`);
  if (Object.keys(agent.inbound).length > 0)
    doubts.push('the model has no server-side defences, so it leaves out "inbound".');
  return doubts;
}
