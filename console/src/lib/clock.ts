// The server's time, which stamps messages and metrics. A browser's clock can be minutes off.
const NOISE_MS = 5000;
let aheadMs = 0;

export const now = (): number => Date.now() + aheadMs;

/** From a reply's Date header. */
export function setClock(date: string | null): void {
  const ahead = Date.parse(date ?? "") - Date.now();
  if (Math.abs(ahead - aheadMs) > NOISE_MS) aheadMs = ahead;
}
