// The top of an incident's page: what broke, who multiplies the load, and whether users' requests fail.
import type { ComponentChildren } from 'preact';
import type { IncidentHop, ShownIncident } from '../../collector/api-types.js';
import { counted, formatTimes } from '../../conventions/format.js';
import type { Tone } from '../elements.js';
import { RetrierName } from '../retrier.js';
import { attemptsOf, causeOf, failureShareOf, peakOf, requestsOf } from './wording.js';

interface Answer {
  answer: string;
  detail: ComponentChildren;
  tone?: Tone;
}

const NAMES_SHOWN = 3;
const NO_ADDED_LOAD = 1.05;
const FEW_FAILURES = 0.05;

function describeLoad(incident: ShownIncident): string {
  const { amplification, amplificationIsFloor, growth, kind } = incident;
  if (kind === 'suspected')
    return `Arrivals ${growth === null ? 'have surged' : `rose to ${formatTimes(growth)} their usual rate`}.`;
  if (amplification === null) return 'It is the deepest failing callee.';
  if (amplification < NO_ADDED_LOAD && !amplificationIsFloor) return 'Retries have added next to no load.';
  return `At the peak, retries took it to ${peakOf(incident)} its load.`;
}

function whatBroke(incident: ShownIncident): Answer {
  const { failure, status } = incident;
  const how = failure ? `${status === 'resolved' ? 'At the time: ' : ''}${failure}. ` : '';
  return { answer: causeOf(incident), detail: how + describeLoad(incident) };
}

/** Who makes a hop's retries: the caller, unless a proxy between it and the callee, or outside clients, make them. */
function culpritOf({ caller, callee, retrier }: IncidentHop): string {
  if (retrier?.by === 'outside') return 'outside clients';
  return retrier?.by === 'proxy' && !retrier.unconfirmed ? `a proxy before ${callee}` : caller;
}

function whoMultiplies({ callers, kind }: ShownIncident): Answer {
  const [first] = callers;
  if (kind === 'suspected')
    return { answer: 'Unknown', detail: 'No trace shows a retry. The callers may be untraced.' };
  if (kind === 'contained')
    return { answer: 'Held in check', detail: 'Agents or the server turn the retries away.' };
  if (!first) return { answer: 'Unknown', detail: 'No caller was seen to retry.' };
  const names = [...new Set(callers.map(culpritOf))];
  const others = names.length - NAMES_SHOWN;
  const howMany =
    callers.length === 1
      ? `Up to ${attemptsOf(first)} for each ${first.kind === 'delivery' ? 'message' : 'call'}`
      : `Each retries on its own. The most come from ${culpritOf(first)}: up to ${attemptsOf(first)}`;
  return {
    answer: names.slice(0, NAMES_SHOWN).join(', ') + (others > 0 ? ` and ${counted(others, 'other')}` : ''),
    detail: first.retrier ? (
      <>
        {howMany}, by <RetrierName retrier={first.retrier} />.
      </>
    ) : (
      `${howMany}.`
    ),
  };
}

function userImpact(incident: ShownIncident): Answer {
  const share = incident.userFailureShare;
  const requests = requestsOf(incident);
  if (share === null) return { answer: 'Not known', detail: `No ${requests} have been seen to end.` };
  if (share === 0) return { answer: 'No', detail: `No ${requests} have been seen to fail.`, tone: 'good' };
  return {
    answer: `Yes, ${failureShareOf(incident)}`,
    detail: `of ${requests} failed at the peak.`,
    tone: share < FEW_FAILURES ? 'warning' : 'critical',
  };
}

export function Answers({ incident }: { incident: ShownIncident }) {
  const firing = incident.status === 'firing';
  const answers: [string, Answer][] = [
    ['What broke', whatBroke(incident)],
    [firing ? 'Who multiplies it' : 'Who multiplied it', whoMultiplies(incident)],
    [`${firing ? 'Are' : 'Were'} ${incident.affected} hurt`, userImpact(incident)],
  ];
  return (
    <dl class="answers hint">
      {answers.map(([question, { answer, detail, tone }]) => (
        <div key={question}>
          <dt>{question}</dt>
          <dd class={tone ? `answer figure ${tone}` : 'answer'}>{answer}</dd>
          <dd>{detail}</dd>
        </div>
      ))}
    </dl>
  );
}
