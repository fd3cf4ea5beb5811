export { VirtualClock as Timeline } from './virtual-clock.js';
