/**
 * Makes a double click, or an Enter key that is held down, one press of a button. By the second
 * click the button may have become its opposite, or belong to the next issue.
 */
export function ignoreRepeatedPresses(): void {
  const ignore = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const isIn = ({ target }: Event, selector: string): boolean =>
    target instanceof Element && target.closest(selector) !== null;
  const onClick = (event: MouseEvent): void => {
    if (event.detail > 1 && isIn(event, "button, a")) ignore(event);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === "Enter" && isIn(event, "button, input")) ignore(event);
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
}
