import type { Command } from 'commander';
import type { OrderAction } from '../conventions/control/documents.js';
import { COLLECTOR_OPTION, notBlank } from './flags.js';
import { examples } from './help.js';
import type { CollectorFlags, OrderFlags, SignedFlags } from './order/run.js';

const ACTIONS: Record<OrderAction, string> = {
  'stop-retries': 'stop the retries to a dependency, and with no --service those of the hops above it',
  protect: 'switch a dependency to protect',
  observe: 'switch a dependency back to observe',
};

const load = () => import('./order/run.js');

// A blank --service would widen an order to every service.
const name = notBlank('Give a name.', (text) => text.trim());

export function addOrder(program: Command): void {
  const order = program
    .command('order')
    .summary('stop a storm across the fleet, and undo that')
    .description(
      'Give an order to every connected agent, through the collector. It shows what the order will touch and asks first. Every order lapses.\n\nThe control token is read from STORMGAUGE_CONTROL_TOKEN. It exits 1 if you decline, and 2 if the order was refused.',
    )
    .addHelpText(
      'after',
      examples(
        'stormgauge order stop-retries --dependency db --reason "db is down"',
        'stormgauge order protect --dependency payments --service checkout --for 2h',
        'stormgauge order list',
        'stormgauge order undo 3f9c01ab7e',
      ),
    );
  const shared = (command: Command) =>
    command.option(...COLLECTOR_OPTION).option('--json', 'print the result as JSON');

  for (const [action, description] of Object.entries(ACTIONS))
    shared(
      order
        .command(action)
        .description(description)
        .requiredOption(
          '--dependency <name>',
          "an incident's root cause, a name in an agent's file, or host:port",
          name,
        )
        .option('--service <name>', 'only this caller', name)
        .option('--for <duration>', 'when it lapses, 24h at most', '30m')
        .option('--reason <text>', 'why, for the timeline and the audit')
        .option('-y, --yes', 'give it without asking'),
    ).action(async (flags: OrderFlags) => (await load()).give(action as OrderAction, flags));
  shared(order.command('list').description('list the orders in force, and past ones')).action(
    async (flags: CollectorFlags) => (await load()).list(flags),
  );
  shared(
    order
      .command('undo')
      .description('end an order now')
      .argument('<id>', "the order's id", name)
      .option('--reason <text>', 'why, for the timeline and the audit')
      .option('-y, --yes', 'has no effect: undoing never asks'),
  ).action(async (id: string, flags: SignedFlags) => (await load()).undo(id, flags));
}
