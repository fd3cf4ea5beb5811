// The retry markers that an application's own SDKs write.
import { RETRY_MARKERS } from '../conventions/outcomes.js';

export const SDK_MARKERS = Object.values(RETRY_MARKERS).filter(({ source }) => source === 'sdk');
