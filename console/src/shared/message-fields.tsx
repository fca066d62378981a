// What sending to a queue and publishing to a topic have in common.
import type { JSX } from "preact";
import { toBase64 } from "../lib/format";
import { type Fields, Section, toMap } from "../ui/fields";

interface Attribute {
  name: string;
  type: string;
  value: string;
}

export interface Draft {
  body: string;
  group: string;
  deduplication: string;
  /** A queue's delay, or a topic's subject. */
  extra: string;
  attributes: Attribute[];
}

export const BLANK_DRAFT: Draft = { body: "", group: "", deduplication: "", extra: "", attributes: [] };

const BINARY_TEXT = "Binary (text)";
const BINARY_BASE64 = "Binary (base64)";

export function draftFields(
  f: Fields<Draft>,
  fifo: boolean,
  extra: JSX.Element | false,
  types: string[] = [],
): JSX.Element {
  const deduplication = "Needed unless deduplication is content-based.";
  return (
    <>
      {f.code("body", "Message body", { required: true, rows: 7 })}
      {f.text("group", "Message group id", { half: true, required: fifo, placeholder: fifo ? "" : "Optional" })}
      {fifo && f.text("deduplication", "Deduplication id", { half: true, hint: deduplication })}
      {extra}
      <Section title="Attributes" />
      {f.rows<Attribute>("attributes", "attribute", { name: "", type: "String", value: "" }, (row) => [
        row.text("name", "Name", { required: true }),
        row.select("type", "Type", ["String", "Number", ...types, BINARY_TEXT, BINARY_BASE64]),
        row.text("value", "Value", { required: true }),
      ])}
    </>
  );
}

function typed({ type, value }: Attribute): object {
  if (type === BINARY_TEXT) return { DataType: "Binary", BinaryValue: toBase64(value) };
  return type === BINARY_BASE64 ? { DataType: "Binary", BinaryValue: value } : { DataType: type, StringValue: value };
}

export const draftInput = (draft: Draft): object => ({
  MessageGroupId: draft.group || undefined,
  MessageDeduplicationId: draft.deduplication || undefined,
  MessageAttributes: toMap(draft.attributes.map((attribute) => [attribute.name, typed(attribute)])),
});
