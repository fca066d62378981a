// The one chart, of metrics over the span that the URL names.
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { useAtom } from "../lib/atom";
import { short } from "../lib/format";
import { useLive } from "../lib/live";
import { type History, history, type Source } from "../lib/metrics";
import { useChoice } from "../lib/route";
import { theme } from "../lib/theme";
import { Loaded, Switch } from "./layout";

export interface Line {
  label: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  /** A number is a threshold. */
  source: Source | number;
  /** Drawn as steps, against an axis of its own. */
  right?: boolean;
}

const SPANS: Record<string, [spanS: number, periodS: number]> = {
  "15m": [900, 10],
  "1h": [3600, 30],
  "6h": [6 * 3600, 300],
  "24h": [86400, 900],
  "7d": [7 * 86400, 7200],
};

export function SpanSwitch(): JSX.Element {
  const [span, setSpan] = useChoice("span", SPANS);
  return <Switch label="Time span" value={span} choices={Object.keys(SPANS).map((s) => [s, s])} onChange={setSpan} />;
}

const HEIGHT = 170;
const WHOLE_STEPS = Array.from({ length: 12 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

function plotOptions(lines: Line[], width: number): uPlot.Options {
  const style = getComputedStyle(document.documentElement);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const axis = {
    stroke: colour("muted"),
    font: `11px ${style.fontFamily}`,
    ticks: { show: false },
    grid: { stroke: colour("line"), width: 1 },
  };
  const scale: uPlot.Scale = { range: (_, __, max) => [0, Math.max(max * 1.1, 1)] };
  const side = { ...axis, size: 44, incrs: WHOLE_STEPS, values: (_: uPlot, ticks: number[]) => ticks.map(short) };
  const clock = (plot: uPlot, ticks: number[]) => {
    const days = (plot.scales.x?.max ?? 0) - (plot.scales.x?.min ?? 0) > 2 * 86400;
    const parts: Intl.DateTimeFormatOptions = days
      ? { month: "short", day: "numeric" }
      : { timeStyle: "short", hourCycle: "h23" };
    return ticks.map((s) => new Date(s * 1000).toLocaleString(undefined, parts));
  };
  return {
    width,
    height: HEIGHT,
    cursor: { y: false, drag: { x: false, y: false } },
    scales: { y: scale, right: { range: (_, __, max) => [0, Math.ceil(max * 1.25) + 1] } },
    axes: [
      { ...axis, size: 28, space: 80, grid: { show: false }, values: clock },
      side,
      {
        ...side,
        show: lines.some((line) => line.right),
        scale: "right",
        side: 1,
        grid: { show: false },
      },
    ],
    series: [
      { label: "At", value: "{HH}:{mm}:{ss}" },
      ...lines.map(({ label, colour: name, source, right }, i): uPlot.Series => ({
        label,
        stroke: colour(name),
        width: 1.5,
        points: { show: false },
        value: (_, value: number | null) => (value === null ? "" : short(value)),
        ...(i === 0 && { fill: `${colour(name)}1c` }),
        ...(typeof source === "number" && { dash: [5, 5], width: 1 }),
        ...(right && { scale: "right", paths: uPlot.paths.stepped?.({ align: 1 }) }),
      })),
    ],
  };
}

function Plot({ lines, data }: { lines: Line[]; data: uPlot.AlignedData }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>();
  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const drawn = (plot.current = new uPlot(plotOptions(lines, element.clientWidth), data, element));
    const observer = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    return () => {
      observer.disconnect();
      drawn.destroy();
    };
  }, [useAtom(theme), JSON.stringify(lines)]);
  useEffect(() => plot.current?.setData(data), [data]);
  return <div class="plot" ref={box} />;
}

/** Sums are multiplied by `scale`. The period under way is left out of them, since it would always dip. */
function align(lines: Line[], { times, lines: loaded }: History, scale: number): uPlot.AlignedData {
  const rest = [...loaded];
  const values = lines.map(({ source }) => {
    if (typeof source === "number") return times.map(() => source);
    const line = rest.shift() ?? [];
    if (!("stat" in source) || source.stat !== "Sum") return line;
    return line.map((value, i) => (i < line.length - 1 ? (value ?? 0) * scale : null));
  });
  return [times, ...values];
}

/** Whatever the span, a sum is shown as that of `sumsPerS` seconds. */
export function Chart({
  title,
  lines,
  sumsPerS = 60,
}: {
  title: string;
  lines: Line[];
  sumsPerS?: number;
}): JSX.Element {
  const [span] = useChoice("span", SPANS);
  const [spanS, periodS] = SPANS[span] ?? [900, 10];
  const sources = lines.flatMap(({ source }) => (typeof source === "number" ? [] : [source]));
  const live = useLive(
    async () => align(lines, await history(sources, spanS, periodS), sumsPerS / periodS),
    [lines, span, sumsPerS],
    5000,
  );
  return (
    <figure class="chart">
      <figcaption>{title}</figcaption>
      <Loaded live={live}>{(data) => <Plot lines={lines} data={data} />}</Loaded>
    </figure>
  );
}

export function Sparkline({ values = [] }: { values?: (number | null)[] }): JSX.Element {
  const top = Math.max(1, ...values.map((value) => value ?? 0));
  const points = values
    .map((value, i) => `${(i * 96) / (values.length - 1)},${21 - ((value ?? 0) / top) * 19}`)
    .join(" ");
  return (
    <svg class="sparkline" viewBox="0 0 96 22" aria-hidden="true">
      <polygon points={points && `0,22 ${points} 96,22`} />
      <polyline points={points} />
    </svg>
  );
}
