import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { signIn } from "./lib/api";
import { Form } from "./ui/form";
import { Notice } from "./ui/layout";

export function SignIn({ problem }: { problem: string }): JSX.Element {
  useEffect(() => void (document.title = "Sign in · Sluice"), []);
  return (
    <main class="sign-in">
      <div class="panel">
        <h1>
          <img src="/console/icon.svg" alt="" /> Sign in to Sluice
        </h1>
        <Form
          action="Sign in"
          initial={{ id: "", secret: "", token: "" }}
          fields={(f, { id }) => (
            <>
              {problem && <Notice tone="bad">{problem}</Notice>}
              {!isSecureContext && (
                <Notice tone="warn">This connection is not encrypted, so the secret can be read on its way.</Notice>
              )}
              {f.text("id", "Access key id", { required: true })}
              {f.text("secret", "Secret access key", { required: true, secret: true })}
              {id.trim().startsWith("ASIA") && f.text("token", "Session token", { secret: true })}
            </>
          )}
          submit={(v) => signIn({ AccessKeyId: v.id.trim(), SecretAccessKey: v.secret, SessionToken: v.token.trim() })}
        />
      </div>
      <p class="muted">
        Or run <code>sluice console</code> for a link that signs you in.
      </p>
    </main>
  );
}
