// What users wrote, always as text.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { jsonTokens, parseJson } from "../lib/format";
import { Icon } from "./icon";
import { Switch } from "./layout";

export function CopyButton({ text, what }: { text: string; what: string }): JSX.Element | null {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  };
  // Plain HTTP has no clipboard, except on localhost.
  if (!isSecureContext) return null;
  return (
    <button type="button" class="quiet" aria-label={copied ? "Copied" : `Copy ${what}`} onClick={() => void copy()}>
      <Icon name={copied ? "good" : "copy"} />
    </button>
  );
}

export const Id = ({ text, what = "id" }: { text: string; what?: string }): JSX.Element => (
  <span class="id">
    <code>{text}</code>
    <CopyButton text={text} what={what} />
  </span>
);

export const Code = ({ text, what }: { text: string; what: string }): JSX.Element => (
  <div class="code">
    <pre tabIndex={0} role="group" aria-label={what}>
      {text}
    </pre>
    <CopyButton text={text} what={what} />
  </div>
);

interface Node {
  key?: string;
  token: string;
  children?: Node[];
}

const FOLDED_TOKENS_MAX = 20_000;
const FOLDED_DEPTH_MAX = 40;

/** Undefined if it is no JSON object or list, or too large to be of use as a tree. */
function treeOf(text: string): Node | undefined {
  if (!/^\s*[[{]/.test(text) || parseJson(text) === undefined) return undefined;
  const tokens = jsonTokens(text);
  if (tokens.length > FOLDED_TOKENS_MAX) return undefined;
  const top: Node[] = [];
  const open = [top];
  for (const [i, token] of tokens.entries()) {
    if (token === "}" || token === "]") open.pop();
    if ("}],:".includes(token) || tokens[i + 1] === ":") continue;
    const node: Node = { key: tokens[i - 1] === ":" ? tokens[i - 2] : undefined, token };
    open.at(-1)?.push(node);
    if ("{[".includes(token) && open.push((node.children = [])) > FOLDED_DEPTH_MAX) return undefined;
  }
  return top[0];
}

function Branch({ node, depth }: { node: Node; depth: number }): JSX.Element {
  const { key, token, children } = node;
  const label = key && <span class="key">{key}: </span>;
  const closing = token === "{" ? "}" : "]";
  if (!children?.length)
    return (
      <div>
        {label}
        <span class={token.startsWith('"') ? "string" : "literal"}>{children ? token + closing : token}</span>
      </div>
    );
  return (
    <details open={depth < 4 && children.length <= 100}>
      <summary data-folded={` … ${closing}`}>
        {label}
        {token}
      </summary>
      <div class="branch">
        {children.map((child, i) => (
          <Branch key={i} node={child} depth={depth + 1} />
        ))}
      </div>
      {closing}
    </details>
  );
}

/** JSON as a tree that folds, and anything else as it is. */
export function Body({ text, what }: { text: string; what: string }): JSX.Element {
  const tree = useMemo(() => treeOf(text), [text]);
  const [view, setView] = useState("tree");
  if (!tree) return <Code text={text} what={what} />;
  return (
    <div class="body">
      <Switch
        label={`View of ${what}`}
        value={view}
        choices={[
          ["tree", "JSON"],
          ["raw", "Raw"],
        ]}
        onChange={setView}
      />
      {view === "raw" ? (
        <Code text={text} what={what} />
      ) : (
        <div class="code">
          <div class="tree" role="group" aria-label={what}>
            <Branch node={tree} depth={0} />
          </div>
          <CopyButton text={text} what={what} />
        </div>
      )}
    </div>
  );
}
