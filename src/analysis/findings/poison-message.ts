import { counted, formatShare } from '../../conventions/format.js';
import { MAX_NUMBER } from '../buffer/buffered-span.js';
import { MANY_DELIVERIES } from '../evidence/evidence.js';
import { redeliveryAdvice } from './redelivery-advice.js';
import type { EdgeRule } from './rule.js';

/** Some queues are set to 10 or 20 deliveries. A message delivered this often shows that its queue has no limit. */
const ENDLESS = 2 * MANY_DELIVERIES + 5;

export const poisonMessage: EdgeRule = {
  name: 'poison-message',
  title: 'A message that never stops coming back',
  edges: ['delivery'],
  isExample: ({ stuck }) => stuck,
  judge({ stuck, rates }, { caller, callee, queueSystem }) {
    // In an outage every message comes back, and then the fault is not in any one of them.
    const othersSucceed = rates.attempts - rates.failures >= rates.calls / 2;
    if (stuck.most < (othersSucceed ? MANY_DELIVERIES + 1 : ENDLESS)) return null;
    const most = `${stuck.most >= MAX_NUMBER ? 'at least ' : ''}${counted(stuck.most, 'time')}`;
    return {
      severity: 'warning',
      size: stuck.deliveries,
      message: `${caller} keeps redelivering a message that ${callee} cannot handle.`,
      evidence: `One message was delivered ${most} and failed again. ${formatShare(rates.failures / rates.attempts)} of ${counted(rates.attempts, 'delivery', 'deliveries')} failed.`,
      fix: `In ${callee}, ${redeliveryAdvice(queueSystem)}.`,
    };
  },
};
