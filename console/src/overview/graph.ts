// What is connected to what, and where each thing goes on the map.
import type { Subject } from "../lib/metrics";

export interface Place {
  id: string;
  kind: Subject | "endpoint";
  name: string;
  column: number;
  row: number;
}

export interface Flow {
  from: Place;
  to: Place;
  kind: "flow" | "dead" | "scales";
}

type End = [Place["kind"], string];

export class Graph {
  readonly places = new Map<string, Place>();
  readonly flows: Flow[] = [];
  /** Whether anything was left out. */
  full = false;

  constructor(private readonly capacity: number) {}

  add([kind, name]: End): Place | undefined {
    const id = `${kind} ${name}`;
    if (!this.places.has(id)) {
      if (this.places.size < this.capacity) this.places.set(id, { id, kind, name, column: 0, row: -1 });
      else this.full = true;
    }
    return this.places.get(id);
  }

  connect(source: End, target: End, kind: Flow["kind"] = "flow"): void {
    const [from, to] = [this.add(source), this.add(target)];
    if (from && to && !this.flows.some((f) => f.from === from && f.to === to)) this.flows.push({ from, to, kind });
  }

  private targetsOf(place: Place): Place[] {
    return this.flows.filter((flow) => flow.from === place).map((flow) => flow.to);
  }

  /** Each place stands right of all that feed it, and level with its first feeder where there is room. */
  arrange(): this {
    const push = (place: Place, column: number, path: Place[]) => {
      // Dead-letter queues can form a circle.
      if (path.includes(place) || (column <= place.column && column > 0)) return;
      place.column = Math.max(place.column, column);
      for (const target of this.targetsOf(place)) push(target, place.column + 1, [...path, place]);
    };
    const taken: number[] = [];
    const seat = (place: Place, row: number) => {
      if (place.row >= 0) return;
      place.row = Math.max(row, taken[place.column] ?? 0);
      taken[place.column] = place.row + 1;
      for (const target of this.targetsOf(place))
        seat(target, Math.max(place.row, ...taken.slice(target.column + 1).map((n) => n || 0)));
    };
    const all = [...this.places.values()];
    const roots = all.filter((place) => !this.flows.some((flow) => flow.to === place));
    for (const place of [...roots, ...all]) if (place.column === 0) push(place, 0, []);
    for (const place of [...roots, ...all])
      seat(place, this.targetsOf(place).length ? Math.max(0, ...taken.map((n) => n || 0)) : 0);
    return this;
  }
}
