/** When the focused control leaves the page, moves the focus to the nearest part that is left. */
export function keepFocusNearby(): void {
  let path: EventTarget[] = [];
  addEventListener("focusin", (event) => {
    path = event.composedPath();
  });
  new MutationObserver(() => {
    if (document.activeElement !== document.body) return;
    const nearest = path.find((each) => each instanceof HTMLElement && each.isConnected);
    if (!(nearest instanceof HTMLElement) || nearest === path[0]) return;
    const target = nearest === document.body ? document.querySelector("main") : nearest;
    if (target && target.tabIndex < 0) target.tabIndex = -1;
    target?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
