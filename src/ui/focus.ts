/**
 * Runs a redraw without losing the keyboard's place. A browser drops the focus of an element that is moved or
 * removed, as when rows are reordered or Undo has done its work. The focus then goes back to that element if it
 * is still on the page, or else to its card, or else to the view.
 */
export function keepingFocus(redraw: () => void): void {
  const focused = document.activeElement;
  const candidates = [focused, focused?.closest('section'), focused?.closest('main')];
  redraw();
  if (focused === document.body || document.activeElement !== document.body) return;
  const target = candidates.find((element) => element?.isConnected);
  if (!(target instanceof HTMLElement || target instanceof SVGElement)) return;
  if (target !== focused) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}
