import type { JSX } from "preact";
import { ONLY_ON_CHANGE, useLive } from "../lib/live";
import { fromPairs, toPairs } from "../ui/fields";
import { openForm } from "../ui/form";
import { Loaded, Panel } from "../ui/layout";
import { Table } from "../ui/table";

type Tags = Record<string, string>;

interface Props {
  load: () => Promise<Tags | undefined>;
  add: (tags: Tags) => Promise<unknown>;
  remove: (keys: string[]) => Promise<unknown>;
}

/** Some services keep tags as a list. */
export type TagList = { Key: string; Value: string }[];
export const fromTagList = (tags: TagList = []): Tags => Object.fromEntries(tags.map((tag) => [tag.Key, tag.Value]));
export const toTagList = (tags: Tags): TagList => Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export function TagsPanel({ load, add, remove }: Props): JSX.Element {
  const live = useLive(async () => toPairs(await load()), [], ONLY_ON_CHANGE);
  const edit = (before = live.data ?? []) =>
    openForm({
      title: "Edit tags",
      action: "Save",
      initial: { tags: before },
      fields: (f) => f.pairs("tags", "tag"),
      submit: async ({ tags }) => {
        const gone = before.map((tag) => tag.key).filter((key) => !tags.some((tag) => tag.key === key));
        if (tags.length) await add(fromPairs(tags));
        if (gone.length) await remove(gone);
        return "Saved.";
      },
    });
  return (
    <Panel title="Tags" actions={live.data && <button onClick={() => edit()}>Edit tags</button>}>
      <Loaded live={live}>
        {(tags) => (
          <Table
            of="tags"
            rows={tags}
            id={(tag) => tag.key}
            columns={[
              { title: "Key", cell: (tag) => tag.key },
              { title: "Value", kind: "wide", cell: (tag) => tag.value },
            ]}
          />
        )}
      </Loaded>
    </Panel>
  );
}
