import "uplot/dist/uPlot.min.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/data.css";

import { type JSX, render } from "preact";
import { ApiError, loadSession, messageOf, outage, session, signIn } from "./lib/api";
import { Atom, useAtom } from "./lib/atom";
import { replace, route } from "./lib/route";
import { Shell } from "./shell";
import { SignIn } from "./sign-in";
import { Notice } from "./ui/layout";
import { Toasts } from "./ui/toast";

const RETRY_MS = 2000;
const problem = new Atom("");

async function findSession(): Promise<void> {
  try {
    await loadSession();
  } catch (error) {
    if (outage.value) setTimeout(() => void findSession(), RETRY_MS);
    else if (!(error instanceof ApiError && session.value === null)) problem.set(messageOf(error));
  }
}

/** A link that has been used still leads to the console, if this browser is the one that used it. */
async function followLink(Link: string): Promise<void> {
  replace("#/");
  await signIn({ Link }).catch(async (error: unknown) => {
    await findSession();
    if (session.value === null) problem.set(messageOf(error));
  });
}

function linkInUrl(): boolean {
  const [section, link] = route.value.parts;
  if (section === "sign-in" && link) void followLink(link);
  return section === "sign-in" && !!link;
}

function App(): JSX.Element {
  const [who, why, trouble] = [useAtom(session), useAtom(problem), useAtom(outage)];
  return (
    <>
      {who && <Shell key={who.Arn} session={who} />}
      {who === null && <SignIn problem={why} />}
      {who === undefined && (
        <main class="sign-in">{(why || trouble) && <Notice tone="bad">{why || trouble}</Notice>}</main>
      )}
      <Toasts />
    </>
  );
}

route.watch(linkInUrl);
session.watch(() => problem.set(""));
if (!linkInUrl()) void findSession();
render(<App />, document.body);
