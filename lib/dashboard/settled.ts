import { useEffect, useState } from "preact/hooks";

const pauseMs = 250;

/** `text`, once the typing has paused. It saves a request for each key. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), pauseMs);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
