/** Compares worlds that were played twice: with no agent, and with something in its place. */
import { median } from '../report.mts';

export const COLUMNS = ['Harmed', 'Worst', 'Slowed', 'Stuck freed', 'Storm load', 'Users lost'];

/** A world that fails its users before the fault says nothing about the fault. */
export const isSound = (bare) => bare.lostWhenHealthy <= 0.01;

export function score(trials) {
  const pointsLost = trials.map(({ bare, guarded }) => {
    const extra = guarded.lost - bare.lost;
    return extra >= 3 ? (100 * extra) / Math.max(1, bare.exposed) : 0;
  });
  const stuck = trials.filter(({ bare }) => bare.servedAtEnd < 0.5);
  const storms = trials.filter(
    ({ world, bare }) =>
      bare.load >= 2 && bare.servedDuring < 0.5 && world.seconds >= 3 && bare.exposed >= 100,
  );
  const lostBy = (side) => trials.reduce((sum, trial) => sum + trial[side].lost, 0);
  const figures = {
    harmed: pointsLost.filter((points) => points > 2).length,
    worstPoints: Math.max(0, ...pointsLost),
    slowed: trials.filter(({ bare, guarded }) => guarded.waitMs > 1.25 * bare.waitMs + 1000).length,
    stuck: stuck.length,
    freed: stuck.filter(({ guarded }) => guarded.servedAtEnd >= 0.95).length,
    stormLoad: median(storms.map(({ guarded }) => guarded.load)),
    lost: lostBy('guarded') / lostBy('bare'),
  };
  const { harmed, worstPoints, slowed, freed, stormLoad, lost } = figures;
  const times = (ratio) => `${ratio.toFixed(2)}×`;
  const cells = [
    harmed,
    worstPoints.toFixed(0),
    slowed,
    `${freed} of ${stuck.length}`,
    times(stormLoad),
    times(lost),
  ];
  return { ...figures, cells };
}
