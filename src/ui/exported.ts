import { createContext } from 'preact';

/** True while drawing into a file. It has no script, so nothing in it may be folded, paged or measured. */
export const Exported = createContext(false);
