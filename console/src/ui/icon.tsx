import type { JSX } from "preact";

const PATHS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  queues: "M4 6h16M4 12h16M4 18h10",
  topics: "M3 12h6m0 0c5 0 4-7 12-7M9 12h12M9 12c5 0 4 7 12 7",
  functions: "M13 3 5 14h6l-1 7 9-11h-6z",
  groups: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM17 14v6m-3-3h6",
  alarms: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  cost: "M12 3v18m4.5-14H10a2.5 2.5 0 0 0 0 5h4a2.5 2.5 0 0 1 0 5H7",
  access: "M12 3 5 6v6c0 4 3 7 7 9 4-2 7-5 7-9V6z",
  cluster: "M4 4h16v6H4zM4 14h16v6H4zM8 7h0M8 17h0",
  endpoint: "M7 17 17 7M9 7h8v8",
  theme: "M20 14A8 8 0 1 1 10 4a6.5 6.5 0 0 0 10 10z",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  close: "M6 6l12 12M18 6 6 18",
  good: "m5 13 4 4L19 7",
  trouble: "M12 4 2.5 20h19zM12 10v4m0 3h0",
  leave: "M10 4H5v16h5m5-12 4 4-4 4m4-4H9",
};
export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }): JSX.Element => (
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
